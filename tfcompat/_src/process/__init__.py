"""Every patch of another package, and every setting of the whole process."""
