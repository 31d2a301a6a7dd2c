"""The parts of `tfcompat compare`."""
