"""A tokenizer that fits the training tokens. A model finds nothing in tokens of another kind."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_taskoov.corpora.align.scripts import join_words
from spacy_taskoov.corpora.align.spans import CUT_THROUGH
from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.models.document_tokenizer import (
    DOCUMENT_TOKENIZER,
    DocumentTokenizer,
    tokenizer_config,
)
from spacy_taskoov.models.tokenizing import tokenize
from spacy_taskoov.tasks import Task
from spacy_taskoov.text.cuts import boundary_name, boundary_pattern
from spacy_taskoov.text.scripts import BOUNDARIES, CHARACTER_TOKENIZER, UNSPACED

_SAMPLE_TOKENS = 20_000
_MANY = 0.05  # The share of entities that may miss the tokens before a warning.
_REGULAR = 0.02  # The share of the places of one kind at which spans must end for a learned cut.


def choose_tokenizer(docs: Sequence[Doc], lang: str, task: Task) -> dict[str, Any] | None:
    """The config of the tokenizer to save, or None if the language's own serves."""
    if scripts := _character_scripts(docs, lang, task):
        return {"@tokenizers": CHARACTER_TOKENIZER, "scripts": scripts}
    config = tokenizer_config(spacy.util.get_lang_class(lang))
    if config["@tokenizers"] != DOCUMENT_TOKENIZER or not task.labels_spans:
        return None
    nlp = spacy.blank(lang, config={"nlp": {"tokenizer": config}})
    cuts = _regular_cuts(docs, _missed_edges(docs, nlp))
    return {**config, "cuts": cuts} if cuts else None


def _character_scripts(docs: Sequence[Doc], lang: str, task: Task) -> str | None:
    """The character tokenizer's setting `scripts`, if the training tokens call for it."""
    words = [token.text for part in _sample(docs) for token in part if not token.is_space]
    longer = [word for word in words if len(word) > 1]
    are_characters = len(longer) < 0.005 * len(words)
    if are_characters and 3 * sum(not word.isascii() for word in words) > len(words):
        scripts, concerned = "all", words
    else:
        scripts, concerned = "unspaced", list(filter(UNSPACED.search, words))
    if len(concerned) <= _MANY * len(words):
        return None
    misfits = _misfits(docs, spacy.blank(lang), entities=False)[0]
    if sum(map(set(concerned).__contains__, misfits)) < 0.3 * len(concerned):
        return None
    # Entities can be cut into characters. A word's tag cannot.
    split = sum(bool(BOUNDARIES[scripts].search(word)) for word in longer)
    if split > _MANY * len(words) and not task.labels_spans:
        return None
    return scripts


def _missed_edges(docs: Sequence[Doc], nlp: Language) -> dict[str, list[str]]:
    """By kind of place, the tokens of `nlp` in which a labelled span starts or ends."""
    missed: dict[str, list[str]] = {}
    for doc in docs:
        spans = () if doc.has_unknown_spaces else _labelled(doc)
        glued = {
            i
            for span in spans
            for i in (span.start, span.end)
            if 0 < i < len(doc) and not doc[i - 1].whitespace_
        }
        text = doc.text if glued else ""
        for i in sorted(glued):
            edge = doc[i].idx
            if name := boundary_name(text[edge - 1], text[edge]):
                start = max(0, edge - 100)
                around = tokenize(nlp, text[start : edge + 100])
                token = around.char_span(edge - start, edge - start + 1, alignment_mode="expand")
                if token is not None and token.start_char < edge - start:
                    missed.setdefault(name, []).append(token.text)
    return missed


def _regular_cuts(docs: Sequence[Doc], missed: dict[str, list[str]]) -> list[str]:
    """The kinds of place at which spans end too often for it to be a slip."""
    repeated = {name: len(tokens) for name, tokens in missed.items() if len(tokens) > 1}
    if not repeated:
        return []
    words = Counter(token.text for doc in docs for token in doc)
    cuts = []
    for name, count in sorted(repeated.items()):
        is_inside = re.compile(boundary_pattern(name)).search
        if count >= _REGULAR * sum(words[word] for word in filter(is_inside, words)):
            cuts.append(name)
    return cuts


def _labelled(doc: Doc) -> list[Span]:
    spans = [*doc.ents, *(span for group in doc.spans.values() for span in group)]
    return [span for span in spans if span.label]


def tokenizer_notes(
    docs: Sequence[Doc], nlp: Language, task: Task, findings: Findings
) -> Iterator[str]:
    """What the user should know about how raw text will be cut into tokens."""
    cut = sum(findings.counts[kind] for kind in CUT_THROUGH.values())
    if cut > _MANY * (cut + findings.totals["labels"]):
        yield (
            f"Warning: {cut:,} spans start or end inside a token of --lang {nlp.lang}, so the "
            "model cannot find their like. Give the text's own language with --lang; or learn the "
            "whole tokens with --misaligned expand; or, if the offsets are off, see --offsets."
        )
    if _character_scripts(docs, str(nlp.lang), task):
        yield (
            f"The tokenizer of --lang {nlp.lang} does not give the training tokens, so the model "
            "gets one that makes a token of each character."
        )
        return
    missed = _missed_edges(docs, nlp) if task.labels_spans else {}
    is_new = not nlp.component_names and isinstance(nlp.tokenizer, DocumentTokenizer)
    if cuts := _regular_cuts(docs, missed) if is_new else []:
        examples = ", ".join(quote(missed.pop(name)[0]) for name in cuts)
        yield f"Spans often end inside tokens such as {examples}, so the model learns to cut them."
        config = {"@tokenizers": DOCUMENT_TOKENIZER, "cuts": cuts}
        nlp = spacy.blank(str(nlp.lang), config={"nlp": {"tokenizer": config}})
    if rest := [token for tokens in missed.values() for token in tokens]:
        yield (
            f"Span edges inside a token that the model will not cut, not learned: {len(rest):,}, "
            f"such as in {quote(rest[0])}."
        )
    misfits, total = _misfits(docs, nlp, entities=task.labels_spans)
    if len(misfits) > (_MANY if task.labels_spans else 0.2) * total:
        yield (
            f"Warning: the tokenizer of --lang {nlp.lang} misses the boundaries of "
            f"{len(misfits) / total:.0%} of the {'entities' if task.labels_spans else 'tokens'}, "
            f"such as {quote(misfits[0])}, so raw text will be labelled badly. Give the language "
            "with --lang (Chinese words also need spaCy's jieba or pkuseg segmenter), or pass the "
            "model Docs that are tokenized like the training data."
        )


def _sample(docs: Sequence[Doc]) -> Iterator[Span]:
    """The starts of documents from all over the data."""
    most = _SAMPLE_TOKENS // 4
    step = 1 + sum(min(len(doc), most) for doc in docs) // _SAMPLE_TOKENS
    return (doc[:most] for doc in docs[::step])


def _misfits(docs: Sequence[Doc], nlp: Language, *, entities: bool) -> tuple[list[str], int]:
    """The entities or tokens that the tokenizer does not cut out, and how many were tried."""
    misfits: list[str] = []
    total = 0
    for part in _sample(docs):
        words = [token.text for token in part]
        text = join_words(words) if part.doc.has_unknown_spaces else part.text
        found = {0, *_ends([token.text for token in tokenize(nlp, text[: nlp.max_length])])}
        gold = [0, *_ends(words)]
        spans = [(i, i + 1) for i in range(len(words))]
        if entities:
            spans = [(s.start, s.end) for s in _labelled(part.doc) if s.end <= len(words)]
        total += len(spans)
        misfits += (" ".join(words[a:b]) for a, b in spans if not {gold[a], gold[b]} <= found)
    return misfits, total


def _ends(words: list[str]) -> Iterator[int]:
    """Where each word ends, with whitespace not counted."""
    return accumulate(len("".join(word.split())) for word in words)
