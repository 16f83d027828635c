"""The NumPyro model, its fit, counterfactuals and model checks."""
