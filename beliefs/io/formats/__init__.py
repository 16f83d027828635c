"""One module per file format. Each gives a frame whose index holds line or row numbers."""
