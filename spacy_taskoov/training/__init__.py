"""Training from the command line: the data, the config, the progress display and checkpoints."""
