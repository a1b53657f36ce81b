"""Tiny trained pipelines. The session's own are shared: to change one, load it from its folder."""

import pytest
import samples
import torch

from spacy_taskoov.training import estimate, run


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    torch.set_num_threads(1)


@pytest.fixture(autouse=True, scope="session")
def _brief_estimates():
    """A run with no dev set gets one very short fold, unless a test asks for `full_estimates`."""
    with pytest.MonkeyPatch.context() as patch:
        usual = estimate._ENOUGH_LABELS, run.FOLD_LENGTH
        patch.setattr(estimate, "_ENOUGH_LABELS", 1)
        patch.setattr(run, "FOLD_LENGTH", 0.1)
        yield usual


@pytest.fixture
def full_estimates(_brief_estimates, monkeypatch):
    monkeypatch.setattr(estimate, "_ENOUGH_LABELS", _brief_estimates[0])
    monkeypatch.setattr(run, "FOLD_LENGTH", _brief_estimates[1])


def _with_student(name, **settings):
    nlp = samples.trained(name, **settings)
    nlp.get_pipe(name).start_student()
    samples.update(nlp, samples.examples(nlp, 300, per_doc=2), 60)
    return nlp


def _saved(nlp, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipeline")
    nlp.to_disk(folder)
    return folder


@pytest.fixture(scope="session")
def ner_nlp():
    """A component "ner" that finds PER, LOC and ORG."""
    return _with_student("ner")


@pytest.fixture(scope="session")
def tagger_nlp():
    """A component "tagger" that writes UPOS to both `tag_` and `pos_`."""
    return _with_student("tagger", attribute="both")


@pytest.fixture(scope="session")
def ner_folder(ner_nlp, tmp_path_factory):
    return _saved(ner_nlp, tmp_path_factory)


@pytest.fixture(scope="session")
def tagger_folder(tagger_nlp, tmp_path_factory):
    return _saved(tagger_nlp, tmp_path_factory)
