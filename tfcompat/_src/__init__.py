"""Everything behind the public names. Nothing here is an interface; docs/architecture.md gives the layers."""
