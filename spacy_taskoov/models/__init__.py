"""thinc adapters and registered architectures."""
