"""Tables of public names. Every module here is loaded at import."""
