"""Whole runs: a protocol and the runtime put together, to start, resume, estimate or read back a study."""
