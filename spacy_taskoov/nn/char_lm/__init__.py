"""Character language models: the network, its training text, and training."""
