"""Words, their counts and tag schemes, in plain Python."""
