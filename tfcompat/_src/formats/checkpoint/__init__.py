"""The files of a checkpoint, in each format, and how they are replaced."""
