"""The tape and graph gradients."""
