"""Prediction: stored arrays in, labels out. It needs numpy and the kernels, and never torch."""
