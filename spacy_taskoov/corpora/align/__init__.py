"""Fitting a file's spans to its text, and the text to tokens and sentences."""
