import contextlib

import pytest
import samples
import spacy

from spacy_taskoov.training.checkpoints import Checkpoints


def test_a_save_that_fails_leaves_the_earlier_model_and_no_litter(tmp_path, monkeypatch):
    nlp, folder = samples.trained("ner", steps=0), tmp_path / "model-best"
    nlp.to_disk(folder)

    def full_disk(part):
        raise OSError("No space left on device")

    monkeypatch.setattr(nlp.get_pipe("ner"), "dump_part", full_disk)
    with contextlib.suppress(OSError):
        Checkpoints(tmp_path, on_best=pytest.fail).finish(nlp)
    assert list(tmp_path.iterdir()) == [folder]
    assert spacy.load(folder).get_pipe("ner").labels
