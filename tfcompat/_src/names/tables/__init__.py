"""Tables of public names. Every module here is loaded when the first name is looked up."""
