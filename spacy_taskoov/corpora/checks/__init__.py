"""What labelled data holds, and what is wrong with it."""
