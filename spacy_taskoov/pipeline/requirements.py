"""What a packaged pipeline asks pip for."""

from importlib.metadata import version

from spacy.language import Language
from spacy.util import split_requirement
from thinc.api import Model

from spacy_taskoov.models.embedders.transformer import TRANSFORMER_KIND

_PACKAGE = "spacy-taskoov"
_EXTRA = "[transformers]"


def list_requirement(nlp: Language | None, model: Model) -> None:
    """Ask for this release or any later one. Left to itself, `spacy package` sets an upper bound,
    and knows nothing of extras.
    """
    if nlp is None or not isinstance(model, Model):  # The component refuses such a model.
        return
    listed = nlp.meta.get("requirements", [])
    ours = [line for line in listed if split_requirement(line)[0].replace("_", "-") == _PACKAGE]
    needs_extra = any(node.name == TRANSFORMER_KIND for node in model.walk())
    extra = _EXTRA if needs_extra or any(_EXTRA in line for line in ours) else ""
    others = [line for line in listed if line not in ours]
    nlp.meta["requirements"] = [*others, f"{_PACKAGE}{extra}>={version(_PACKAGE)}"]
