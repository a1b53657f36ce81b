"""The running mean, minimum or maximum of each word's vectors (Akbik et al., 2019)."""
