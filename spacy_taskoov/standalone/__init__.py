"""`taskoov package`: a pipeline with its own copy of the prediction code, and no torch."""
