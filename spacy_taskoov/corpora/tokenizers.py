"""A tokenizer that fits the training tokens. A model finds nothing in tokens of another kind."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Span
from spacy.util import registry

from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.scripts import BOUNDARIES, CHARACTER_TOKENIZER, UNSPACED, join_words
from spacy_taskoov.corpora.spans import CUT_THROUGH
from spacy_taskoov.errors import check_choice
from spacy_taskoov.models.folding_tokenizer import make_folding_tokenizer
from spacy_taskoov.models.tokenizing import tokenize
from spacy_taskoov.tasks import Task

_SAMPLE_TOKENS = 20_000
_MANY = 0.05  # The share of entities that may miss the tokens before a warning.


@registry.tokenizers("spacy_taskoov.CharacterTokenizer.v1")
def make_character_tokenizer(scripts: str = "unspaced") -> Callable[[Language], Tokenizer]:
    """spaCy's rules for the language, and a token for each character of some scripts.

    scripts: "unspaced" for those with no spaces between words, such as Chinese, or "all".
    """
    check_choice("scripts", scripts, BOUNDARIES)

    def create(nlp: Language) -> Tokenizer:
        tokenizer: Any = make_folding_tokenizer()(nlp)
        boundary = BOUNDARIES[scripts].pattern
        if scripts == "all":
            return Tokenizer(nlp.vocab, infix_finditer=re.compile(boundary).finditer)
        infixes = [*map(str, nlp.Defaults.infixes or ()), boundary]
        tokenizer.infix_finditer = re.compile("|".join(infixes)).finditer
        if tokenizer.url_match:  # Or it would take two clauses around a dot for an address.
            url = tokenizer.url_match.__self__.pattern.removeprefix("(?u)")
            tokenizer.url_match = re.compile(f"(?!.*{UNSPACED.pattern})(?:{url})").match
        return tokenizer

    return create


def choose_tokenizer(docs: Sequence[Doc], lang: str, task: Task) -> dict[str, Any] | None:
    """The config of the tokenizer to save, or None if the language's own serves."""
    words = [token.text for part in _sample(docs) for token in part if not token.is_space]
    longer = [word for word in words if len(word) > 1]
    if len(longer) < 0.005 * len(words) < 0.015 * sum(not word.isascii() for word in words):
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
    return {"@tokenizers": CHARACTER_TOKENIZER, "scripts": scripts}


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
    if choose_tokenizer(docs, str(nlp.lang), task):
        yield (
            f"The tokenizer of --lang {nlp.lang} does not give the training tokens, so the model "
            "gets one that makes a token of each character."
        )
        return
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
            labelled = [*part.ents, *(span for group in part.doc.spans.values() for span in group)]
            spans = [(s.start, s.end) for s in labelled if s.label_ and s.end <= len(words)]
        total += len(spans)
        misfits += (" ".join(words[a:b]) for a, b in spans if not {gold[a], gold[b]} <= found)
    return misfits, total


def _ends(words: list[str]) -> Iterator[int]:
    """Where each word ends, with whitespace not counted."""
    return accumulate(len("".join(word.split())) for word in words)
