"""Scoring a committee's decisions against the real ones, beside simple baselines."""
