"""Name lists, from files or from Python."""
