"""What can be trained, and the studies as lists of jobs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

from scripts.corpora import tasks_of

PEERS = ("spacy", "crfsuite")
# In the paper's order. All but the second and the sixth are built on the first one's teacher.
METHODS = {
    "paper-random-unk": "RandomUNK",
    "paper-single-unk": "SingleUNK",
    "paper-lazaridou": "Lazaridou et al.",
    "paper-khodak": "Khodak et al.",
    "paper-schick": "Schick and Schütze",
    "paper-akbik": "Akbik et al.",
    "paper": "Task-trained student",
}
SHARED_TEACHER = ("paper-random-unk", "paper-lazaridou", "paper-khodak", "paper-schick", "paper")

NER = ("conll02-es", "conll02-nl", "twitter15", "wnut17", "ncbi-disease")
CORPORA = (*NER, "reddit-drugs", "rit-pos", "ud-hu-szeged", "ud-en-ewt", "ud-ro-rrt")
PAPER_CORPORA = ("rit-pos", "twitter15", "ud-ro-rrt", "conll02-nl", "conll02-es")
_SMALL = PAPER_CORPORA[:2]
FEW_LABELS = ("conll02-nl", "conll02-es", "twitter15", "ncbi-disease")
FEW_TAGS = ("ud-en-ewt", "ud-hu-szeged")
PICTURED = "twitter15"  # The corpus of the README's learning curve.
CURVE = {"2000": 2000, "small": 8000, "40000": 40_000}  # Variants, and their labelled tokens.


@dataclass(frozen=True)
class Variant:
    """A change to a system's config, where `*` is the labeller, or to its training data."""

    title: str
    overrides: Mapping[str, Any] = field(default_factory=dict)
    share: float | None = None  # Train on this first share of the documents.
    tokens: int | None = None  # Train on this many from the start, or half for tags, with no dev.
    text: bool = False  # Give the rest of the training file as unlabelled text.
    names: str = ""  # Give the corpus's "real" name lists, or a list of "random" words.


_CNN = {"*.model.encoder": {"@architectures": "spacy_taskoov.CNN.v1", "width": 100}}
_NO_POOLING = {"components.pooled_memory.use_memory": False}
_NO_WORDS = {"*.model.embed.word_width": 0, "*.model.oov": None}

ABLATIONS = {
    "no-usage": Variant("No label counts or relatives", {"*.model.embed.usage_width": 0}),
    "no-hiding": Variant(
        "No hiding of words or n-grams",
        {"*.model.embed.word_dropout": 0.0, "*.model.embed.ngram_dropout": 0.0},
    ),
    "no-ngrams": Variant("No character n-grams", {"*.model.embed.ngram_width": 0}),
    "no-char-cnn": Variant("No character CNN", {"*.model.embed.char_filters": 0}),
    "no-average": Variant("No weight averaging", {"*.average": 0.0}),
}
AUGMENTERS = {
    name.lower(): Variant(
        title, {"corpora.train.augmenter": {"@augmenters": f"spacy_taskoov.{name}.v1"}}
    )
    for name, title in (
        ("Case", "With case augmentation"),
        ("Mentions", "With mention replacement"),
    )
}
VARIANTS = {
    "": Variant("As it is"),
    "cnn": Variant("CNN encoder", _CNN),
    "unit-scale": Variant("`word_scale` 1", {"*.model.embed.word_scale": 1.0}),
    "no-pooling": Variant("No pooling", _NO_POOLING),
    "min": Variant("Min pooling", {"components.pooled_memory.pooling": "min"}),
    "max": Variant("Max pooling", {"components.pooled_memory.pooling": "max"}),
    "no-words": Variant("No word table", _NO_WORDS),
    "no-words-no-pooling": Variant("No word table, no pooling", _NO_WORDS | _NO_POOLING),
    "tenth": Variant("First tenth of the articles", share=0.1),
    "small": Variant("Few labels", tokens=8000),
    "small-text": Variant("Few labels, and text", tokens=8000, text=True),
    "keep-case": Variant("With `--keep-case`", {"*.recase": 0.0}),
    "names": Variant("With name lists", names="real"),
    "small-names": Variant("Few labels, and name lists", tokens=8000, names="real"),
    "small-text-names": Variant("Few labels, text and lists", tokens=8000, text=True, names="real"),
    "small-random": Variant("Few labels, and random words", tokens=8000, names="random"),
    **{str(n): Variant(f"{n:,} tokens", tokens=n) for n in (2000, 40_000)},
    **{
        f"{n}-text": Variant(f"{n:,} tokens, and text", tokens=n, text=True) for n in (2000, 40_000)
    },
    **ABLATIONS,
    **AUGMENTERS,
}


class Job(NamedTuple):
    """One trained model. A system is a peer, a preset, or another way to train `default`."""

    corpus: str
    system: str
    variant: str = ""
    seed: int = 0

    def __str__(self) -> str:
        return f"{self.corpus}/{'.'.join(filter(None, self[1:3]))}.{self.seed}"

    @property
    def task(self) -> str:
        return tasks_of(self.corpus)[0]

    @property
    def parent(self) -> "Job | None":
        """The job whose model this one is trained from."""
        if self.system in SHARED_TEACHER[1:]:
            return self._replace(system=SHARED_TEACHER[0])
        return None


@dataclass(frozen=True)
class Grid:
    """Every combination of these, each scored on the named views of views.py."""

    corpora: Sequence[str]
    systems: Sequence[str]
    variants: Sequence[str] = ("",)
    seeds: Sequence[int] = (0,)
    views: Sequence[str] = ("dev", "test", "dev/student-off", "test/student-off")

    def jobs(self) -> Iterator[Job]:
        for system, corpus, variant, seed in product(
            self.systems, self.corpora, self.variants, self.seeds
        ):
            yield Job(corpus, system, variant, seed)


_ALL = ("default", *PEERS)
_CHANGED = ("test", "lower", "upper", "swapped")
_TEXTS = ("test", "marked", "articles", "marked-dev")
_ARTICLES = [text + setting for text in _TEXTS for setting in ("", "/mentions-off")]
_PAPER = Grid(
    _SMALL, [*METHODS], seeds=(0, 1, 2), views=(*Grid.views, "dev/all-oov", "test/all-oov")
)

_UNUSED, _ADAPTED = ("dev", "test", "unused"), ("dev", "test", "test/adapted")
_LISTED = ("ncbi-disease", "twitter15")
_WITH_AND_WITHOUT = ("small-names", "small", "small-text-names", "small-text", "small-random")

STUDIES = {
    "peers": [Grid(CORPORA, _ALL)],
    "no-dev": [
        Grid(FEW_LABELS, ["default"], ["small"], (0, 1, 2), _UNUSED),
        Grid(FEW_LABELS, ["default"], ["small-text"], (0, 1, 2), _ADAPTED),
        Grid(FEW_TAGS, ["default"], ["small"], views=_UNUSED),
        Grid(FEW_TAGS, ["default"], ["small-text"], views=_ADAPTED),
        Grid((*FEW_LABELS, *FEW_TAGS), ["crfsuite"], ["small"], views=("dev", "test")),
    ],
    "spacy-ways": [Grid(FEW_LABELS, ("own-loop", "stock-config"), ["small"], views=_UNUSED)],
    "names": [
        Grid(_LISTED, ["default"], _WITH_AND_WITHOUT, views=("dev", "test")),
        Grid(("wnut17", "reddit-drugs"), ["default"], ("names", ""), views=("dev", "test")),
        Grid(["reddit-drugs"], ["pieces"], ["names"], views=("dev", "test")),
    ],
    "pieces": [Grid(("rit-pos", "wnut17", "twitter15"), ["pieces"])],
    "paper": [_PAPER, replace(_PAPER, corpora=PAPER_CORPORA[2:], seeds=(0,))],
    "paper-cnn": [
        replace(_PAPER, systems=[m for m in METHODS if m != "paper-akbik"], variants=["cnn"])
    ],
    "paper-scale": [
        replace(
            _PAPER,
            corpora=("twitter15", "conll02-es"),
            systems=SHARED_TEACHER,
            variants=["unit-scale"],
            seeds=(0,),
        )
    ],
    "memory": [
        Grid(("wnut17", "ncbi-disease", "conll02-nl"), ["memory"], ("", "no-pooling")),
        Grid(["ncbi-disease"], ["memory"], ("min", "max", "no-words", "no-words-no-pooling")),
    ],
    "transformer": [Grid(("wnut17", "conll02-nl"), ["transformer"], ("", "no-pooling"))],
    "curve": [Grid(FEW_LABELS, ("default", "crfsuite"), ("2000", "40000"), views=["test"])],
    "picture": [
        Grid([PICTURED], _ALL, [*CURVE], views=["test"]),
        Grid([PICTURED], ("default", "distilled"), [f"{v}-text" for v in CURVE], views=["test"]),
    ],
    "presets": [
        Grid([PICTURED], ("default", "pieces", "transformer"), ["small"], views=["test"]),
        Grid([PICTURED], ("default", "distilled"), ["small-text"], views=["test"]),
    ],
    "robustness": [
        Grid(("twitter15", "conll02-nl"), _ALL, views=_CHANGED),
        Grid(["twitter15"], ["default"], ["keep-case", *AUGMENTERS], views=("dev", *_CHANGED)),
    ],
    "articles": [Grid(["conll02-nl"], ["default"], views=_ARTICLES)],
    "ablation": [Grid(_SMALL, ["default"], ("", *ABLATIONS), views=["dev"])],
}


def plan(studies: Sequence[str], **choices: Sequence[Any] | None) -> dict[Job, list[str]]:
    """Each job's views. A choice of corpora, systems, variants or seeds replaces the study's."""
    given = {name: values for name, values in choices.items() if values}
    views: dict[Job, list[str]] = {}
    for study in map(STUDIES.__getitem__, studies):
        for grid in study:
            for job in _narrow(grid, study, given).jobs():
                views[job] = list(dict.fromkeys([*views.get(job, ()), *grid.views]))
    return views


def _narrow(grid: Grid, study: Sequence[Grid], given: Mapping[str, Any]) -> Grid:
    """Put the choices in a grid, leaving out those that belong only to the study's other grids."""
    changes = {}
    for name, values in given.items():
        others = {value for other in study for value in getattr(other, name)}
        others = set() if name == "seeds" else others - set(getattr(grid, name))
        changes[name] = [value for value in values if value not in others]
    return replace(grid, **changes)
