"""Accuracy and speed beside the peers. From the project folder: `python -m benchmarks --help`."""
