"""How a labeller learns: the plan, its stages, and the hooks into spaCy's training loop."""
