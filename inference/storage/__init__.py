"""Saved fits: the format and its migrations, netCDF with a checksum, and checks of files without one."""
