"""The model: its terms, a log as arrays, the hierarchical prior and the likelihood."""
