"""Heads: from a model's logits to its loss, predictions, metrics and serving signatures."""
