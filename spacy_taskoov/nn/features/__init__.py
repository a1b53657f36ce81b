"""What the teacher reads of a word or a token, one file a feature."""
