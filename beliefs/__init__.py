"""Committees, their logs and rules, and how a belief is updated."""
