"""The migration of folds in format 1, which kept no corpus, only a digest of it and of the options.

So the corpus and the digest are made again here, just as they were made then. Change nothing.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import DocBin

from spacy_taskoov.corpora import Findings, Record
from spacy_taskoov.corpora.align.sentences import documents, tokenized
from spacy_taskoov.corpora.checks.labels import checked_labels
from spacy_taskoov.corpora.docs import make_doc
from spacy_taskoov.corpora.given import blank_pipeline
from spacy_taskoov.models.document_tokenizer import DocumentTokenizer
from spacy_taskoov.models.folding_tokenizer import make_folding_tokenizer
from spacy_taskoov.tasks import get_task
from spacy_taskoov.training.folds import assign_folds
from spacy_taskoov.training.run import Run
from spacy_taskoov.training.stored_folds import Split

_FIELDS = (
    *("task", "lang", "preset", "encoder_model", "text", "text_format", "keep_case"),
    *("max_minutes", "seed", "overrides", "start_from"),
)


def key_and_split(records: Sequence[Record], folds: int, run: Run) -> tuple[str, Split]:
    """What format 1 made of these records and of the run's options."""
    options, task, findings = run.options, get_task(run.options.task), Findings()
    nlp = run.start.nlp if run.start else blank_pipeline(options.lang)
    if not run.start and isinstance(nlp.tokenizer, DocumentTokenizer):
        nlp.tokenizer = make_folding_tokenizer()(nlp)
    sentences = tokenized(records, nlp, options.reading, findings, cut_at_spans=False)
    groups = documents(checked_labels(sentences, task), findings)
    docs = [make_doc(nlp.vocab, group, options.task) for group in groups]
    split = Split(DocBin(docs=docs).to_bytes(), assign_folds(docs, task, folds, options.seed))
    settings = {name: getattr(options, name) for name in _FIELDS}
    settings["dev_share"] = options.dev_share or 0.1
    settings["names"] = options.names.paths, options.names.entries
    if options.names.column is not None:  # No folds of format 1 were made with this flag.
        settings["name_column"] = options.names.column
    return _digest([*split, settings]), split


def _digest(value: Any) -> str:
    if isinstance(value, Language):
        value = value.to_bytes()
    elif isinstance(value, Mapping):
        value = sorted(value.items())
    if isinstance(value, str | Path) and os.path.exists(value):  # noqa: PTH110
        files = filter(Path.is_file, [Path(value), *sorted(Path(value).rglob("*"))])
        value = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        value = list(map(_digest, value))
    return blake2b(value if isinstance(value, bytes) else ascii(value).encode()).hexdigest()
