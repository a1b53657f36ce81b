"""Contextual embedders: thinc models that give each token of a Doc one vector."""
