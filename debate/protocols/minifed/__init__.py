"""MiniFed: a five-stage FOMC meeting on the same runner, journal and budget."""
