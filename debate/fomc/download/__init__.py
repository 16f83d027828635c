"""Building a data folder from the Federal Reserve's sites."""
