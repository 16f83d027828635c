"""Posterior predictive simulation of debates under an intervention."""
