"""Checks of the model: against its own log, on held-out cases, and on logs with a known truth."""
