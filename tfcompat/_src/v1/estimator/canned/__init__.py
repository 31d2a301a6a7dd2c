"""Ready-made linear and deep estimators."""
