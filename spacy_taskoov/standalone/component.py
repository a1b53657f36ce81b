"""The component of a standalone package. It only predicts.

This file and all that it imports are copied into the package, under the package's own name.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch
from spacy.vocab import Vocab

from spacy_taskoov import kernels
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.writers.entities import EntityWriter
from spacy_taskoov.pipeline.writers.morphology import MorphWriter
from spacy_taskoov.pipeline.writers.spans import SpanWriter
from spacy_taskoov.pipeline.writers.tags import TagWriter
from spacy_taskoov.runtime.compiled import compiled_predictor
from spacy_taskoov.runtime.weights import read_weights
from spacy_taskoov.text.layout import Layout

FACTORY = "spacy_taskoov_labeller"  # spaCy refuses one factory name from two packages.
NETWORK_FILE = "network"

_WRITERS = {"ner": EntityWriter, "pos": TagWriter, "morph": MorphWriter, "spans": SpanWriter}


def make_labeller(
    nlp: Language,
    name: str,
    task: str,
    scorer: Callable | None = None,
    replace_below: int | None = None,
    mention_weight: float | None = None,
    recall_bias: float | None = None,
    threshold: float = 0.0,
    attribute: str = "tag",
    overwrite: bool = False,
    spans_key: str = "sc",
) -> "StandaloneLabeller":
    """The settings mean what they do in the task's trainable component."""
    cfg = {key: value for key, value in locals().items() if key not in ("nlp", "name", "scorer")}
    return StandaloneLabeller(nlp.vocab, name, cfg, scorer)


class StandaloneLabeller(Pipe):
    def __init__(
        self, vocab: Vocab, name: str, cfg: dict[str, Any], scorer: Callable | None
    ) -> None:
        if kernels.native is None:
            raise TaskoovError(
                "This pipeline's compiled module does not load on this system. Install the "
                "pipeline from its .tar.gz file, which needs a C compiler."
            )
        self.vocab, self.name, self.cfg, self.scorer = vocab, name, cfg, scorer
        self._writer = _WRITERS[cfg["task"]](vocab, name, cfg)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self._writer.labels)

    def __call__(self, doc: Doc) -> Doc:
        self._label([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            try:
                self._label(docs)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def score(self, examples: Iterable[Example], **given: Any) -> dict[str, Any]:
        lexicon = self._predictor.vocabulary.lexicon
        settings = {**self.cfg, "labels": self.labels, "lexicon": lexicon, **given}
        return dict(self.scorer(examples, **settings)) if self.scorer else {}

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        source = self._source
        return source.read_bytes() if isinstance(source, Path) else source

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        weights = read_weights(data)
        self._source: bytes | Path = data
        self._decoding, self._layout = weights.decoding, Layout.of(weights)
        self._predictor = compiled_predictor(weights, is_loaded=True)
        self._writer.use_labels(weights.scheme.labels)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        Path(path, NETWORK_FILE).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        file = Path(path, NETWORK_FILE).resolve()
        self.from_bytes(file.read_bytes())
        self._source = file  # So that no second copy of the weights stays in memory.
        return self

    def __reduce__(self) -> tuple:
        return type(self), (self.vocab, self.name, self.cfg, self.scorer), self.to_bytes()

    def __setstate__(self, data: bytes) -> None:
        self.from_bytes(data)

    def _label(self, docs: Sequence[Doc]) -> None:
        tokens, batch = self._writer.read(docs, self._predictor.scheme, self._layout)
        decoding = self._decoding.overruled(**self._writer.choices())
        self._writer.write(tokens, self._predictor(batch, decoding))
