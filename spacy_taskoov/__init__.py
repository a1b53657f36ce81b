"""spaCy taggers and entity recognizers for words that training never saw.

The functions here do what the commands do. Each is imported at its first use, so importing the
package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spacy_taskoov.batch.extraction import extract as extract
    from spacy_taskoov.corpora.given import read_corpus as read_corpus
    from spacy_taskoov.report.result import evaluate as evaluate
    from spacy_taskoov.standalone.building import package as package
    from spacy_taskoov.training.adaptation import adapt as adapt
    from spacy_taskoov.training.cross_validation import crossval as crossval
    from spacy_taskoov.training.train import train as train

_MODULES = {
    "read_corpus": "corpora.given",
    "train": "training.train",
    "adapt": "training.adaptation",
    "evaluate": "report.result",
    "extract": "batch.extraction",
    "package": "standalone.building",
    "crossval": "training.cross_validation",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_MODULES]
