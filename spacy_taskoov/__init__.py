"""spaCy taggers and entity recognizers for words that training never saw."""
