"""Labelled files in, records and Docs out. spaCy is imported only once a Doc is needed."""

from spacy_taskoov.corpora.docs import read_docs
from spacy_taskoov.corpora.findings import Findings
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.corpora.reading import read_corpus
from spacy_taskoov.corpora.records import Entity, Record

__all__ = ["Entity", "Findings", "ReadOptions", "Record", "read_corpus", "read_docs"]
