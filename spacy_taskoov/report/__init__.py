"""Scoring a pipeline on a file, and the page that shows where it fails."""
