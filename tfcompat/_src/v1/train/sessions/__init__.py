"""Sessions that initialize, restore, save and stop by themselves."""
