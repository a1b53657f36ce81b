"""The readers as one spaCy corpus, so that `spacy train` takes the user's files directly."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import logger, registry
from spacy.vocab import Vocab

from spacy_taskoov.corpora.docs import TOKEN_REST, read_docs
from spacy_taskoov.corpora.findings import Findings
from spacy_taskoov.corpora.gold import known_spaces
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.errors import TaskoovError, check_flag, check_integer
from spacy_taskoov.models.span_groups import rename_spans
from spacy_taskoov.tasks import get_task

# A corpus up to this size is parsed once and kept; a larger one is streamed on every call.
_KEPT_TOKENS = 1_000_000


@registry.readers("spacy_taskoov.Corpus.v1")
def create_corpus(
    path: str | Path | None,
    task: str,
    format: str | None = None,
    column: str | int | None = None,
    by_sentence: bool = True,
    augmenter: Callable | None = None,
    limit: int = 0,
    word_column: str | int | None = None,
    labels: list[str] | None = None,
    encoding: str | None = None,
    misaligned: str = "skip",
    overlaps: str = "longest",
    blanks: str | None = None,
    outside: str | None = None,
    offsets: str | None = None,
    ends: str | None = None,
    split: str = "train",
    spans_key: str | None = None,
) -> Callable[[Language], Iterable[Example]]:
    """Examples on the gold tokens, one a sentence or one a document. `limit` 0 reads them all.

    `spans_key` is that of the component which learns the task "spans", if it is not "sc".
    """
    check_flag("by_sentence", by_sentence)
    check_integer("limit", limit, 0)
    options = ReadOptions(
        task=get_task(task).name,
        format=format,
        column=column,
        word_column=word_column,
        labels=None if labels is None else tuple(labels),
        encoding=encoding,
        misaligned=misaligned,
        overlaps=overlaps,
        blanks=blanks,
        outside=outside,
        offsets=offsets,
        ends=ends,
        split=split,
    )
    kept: tuple[Vocab, list[Doc]] | None = None
    has_warned = False

    def golds(nlp: Language) -> Iterator[Doc]:
        nonlocal kept, has_warned
        if path is None:
            raise TaskoovError(
                "The corpus has no path. Set it, as in --paths.train FILE --paths.dev FILE."
            )
        if kept and kept[0] is nlp.vocab:
            yield from kept[1]
            return
        findings, first_docs, tokens = Findings(), [], 0
        docs = read_docs(path, nlp, options, by_sentence=by_sentence, findings=findings)
        for doc in islice(docs, limit or None):
            if spans_key:
                rename_spans(doc, spans_key)
            tokens += len(doc)
            if tokens <= _KEPT_TOKENS:
                first_docs.append(doc)
            yield doc
        if tokens <= _KEPT_TOKENS:
            kept = nlp.vocab, first_docs
        if findings.counts and not has_warned:
            logger.warning("\n".join(findings.lines()))
            has_warned = True

    return lambda nlp: make_examples(golds(nlp), nlp, augmenter)


def make_examples(
    golds: Iterable[Doc], nlp: Language, augmenter: Callable | None
) -> Iterator[Example]:
    for example in map(make_example, golds):
        yield from augmenter(nlp, example) if augmenter else [example]


def make_example(gold: Doc) -> Example:
    """Pair a gold Doc with a Doc of its tokens alone. A token that a span cut is whole there."""
    words, spaces = gold.to_array("ORTH").tolist(), known_spaces(gold)
    doc = Doc(gold.vocab, words=words, spaces=spaces)
    goes_on = gold.to_array("ENT_KB_ID") == gold.vocab.strings[TOKEN_REST]
    if goes_on.any():
        bounds = sorted({0, *(~goes_on).nonzero()[0].tolist(), len(doc)})
        whole = [doc[start:stop] for start, stop in pairwise(bounds)]
        spaces = [bool(token[-1].whitespace_) for token in whole]
        doc = Doc(gold.vocab, words=[token.text for token in whole], spaces=spaces)
    return Example(doc, gold)
