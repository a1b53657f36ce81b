"""Vectors pooled by word over its mentions (Akbik et al., 2019)."""
