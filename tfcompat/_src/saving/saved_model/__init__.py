"""SavedModel, in both eras."""
