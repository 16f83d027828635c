"""Analyses of a fit: series of scenarios, behaviour, contrasts and attribution."""
