"""Pickles name these modules, so they exist, and do not import Keras."""
