"""From a path to files, and from a file to its bytes and lines."""
