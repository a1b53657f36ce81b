"""Annotators label a run's text, and the small network learns that beside the gold data."""
