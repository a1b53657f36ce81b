"""Opening a user's pipeline, and finding our components in it."""

from pathlib import Path

import spacy
from spacy.language import Language

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import best_or_itself
from spacy_taskoov.pipeline.labeller import Labeller


def load_pipeline(model: str | Path) -> Language:
    """An installed pipeline, a pipeline's folder, or the folder that `taskoov train` wrote."""
    try:
        return spacy.load(best_or_itself(model))
    except TaskoovError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, ImportError) as error:
        raise TaskoovError(f"{model}: cannot be loaded as a pipeline. {error}") from error


def find_labellers(nlp: Language) -> list[Labeller]:
    return [component for _, component in nlp.pipeline if isinstance(component, Labeller)]
