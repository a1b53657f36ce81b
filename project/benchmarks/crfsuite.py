"""The CRFsuite peer as a spaCy component, so that it is run, timed and scored like the others."""

import shutil
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import pycrfsuite
import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span

from benchmarks.data import words_of

_SETTINGS = {"c1": 0.05, "c2": 0.05, "max_iterations": 100}
_OFFSETS = (-2, -1, 0, 1, 2)


def train_crfsuite(sentences: Sequence[Doc], task: str, lang: str, output: Path) -> None:
    trainer = pycrfsuite.Trainer("lbfgs", _SETTINGS, verbose=False)
    for doc in sentences:
        tags = [f"{t.ent_iob_}-{t.ent_type_}" if task == "ner" else t.tag_ for t in doc]
        trainer.append(features(words_of(doc)), tags)
    nlp = spacy.blank(lang)
    nlp.add_pipe("crfsuite", config={"task": task})
    shutil.rmtree(output, ignore_errors=True)
    nlp.to_disk(output)
    trainer.train(str(output / "crfsuite"))


def features(words: Sequence[str]) -> list[list[str]]:
    edge = [(f"{offset}edge",) for offset in _OFFSETS]
    padded = [edge, edge, *map(_word_features, words), edge, edge]
    windows = zip(*(padded[start:] for start in range(len(_OFFSETS))), strict=False)
    return [[*a[0], *b[1], *c[2], *d[3], *e[4]] for a, b, c, d, e in windows]


@lru_cache(maxsize=100_000)
def _word_features(word: str) -> list[tuple[str, ...]]:
    """What a word gives to the token from which it lies at each offset."""
    lower = word.lower()
    kinds = (
        "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word
    )
    far = [f"w={lower}", f"shape={''.join(kind for kind, _ in groupby(kinds))}"]
    affixes = [name for n in range(1, 5) for name in (f"p{n}={lower[:n]}", f"s{n}={lower[-n:]}")]
    by_distance = (["bias", *far, *affixes], [*far, f"s3={lower[-3:]}"], far)
    return [tuple(f"{offset}{name}" for name in by_distance[abs(offset)]) for offset in _OFFSETS]


@Language.factory("crfsuite")
class CrfSuite:
    def __init__(self, nlp: Language, name: str, task: str) -> None:
        self.task, self.tagger = task, pycrfsuite.Tagger()

    def __call__(self, doc: Doc) -> Doc:
        tags = self.tagger.tag(features(words_of(doc)))
        if self.task == "ner":
            doc.ents = [Span(doc, *entity) for entity in _entities(tags)]
        else:
            for token, tag in zip(doc, tags, strict=True):
                token.tag_ = tag
        return doc

    def from_disk(self, path: Path, exclude: Iterable[str] = ()) -> "CrfSuite":
        self.tagger.open(str(path))
        return self


def _entities(tags: Sequence[str]) -> list[tuple[int, int, str]]:
    """As in conlleval, an I that continues nothing opens an entity."""
    found: list[tuple[int, int, str]] = []
    for i, tag in enumerate(tags):
        if label := tag[2:]:
            continues = tag[0] == "I" and found and found[-1][1:] == (i, label)
            found.append((found.pop()[0] if continues else i, i + 1, label))
    return found
