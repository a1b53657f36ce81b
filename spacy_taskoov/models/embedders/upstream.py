"""Getting a listener's upstream component ready."""

from typing import Any

from spacy.language import Language


def load_frozen_transformers(nlp: Language | None) -> None:
    """spaCy never initializes a frozen component, so a new, frozen transformer has no weights."""
    for name in nlp.disabled if nlp else ():
        upstream: Any = nlp and nlp.get_pipe(name)
        listeners = getattr(upstream, "listeners", None)
        if listeners and upstream.model.attrs.get("has_transformer") is False:
            upstream.initialize(list)
            for listener in listeners:
                listener.set_dim("nO", upstream.model.get_dim("nO"))
