"""AOI files: our own table, and those of other programs."""
