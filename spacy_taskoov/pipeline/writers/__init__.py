"""How each task's labels are read from a Doc and written to it. Nothing here needs torch."""
