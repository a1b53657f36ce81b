import contextlib
import itertools
from pathlib import Path

import pytest
import samples
import spacy

from spacy_taskoov.training.checkpoints import Checkpoints


def test_the_model_loads_after_every_step_of_replacing_it(tmp_path, monkeypatch):
    nlp, folder = samples.trained("ner", steps=1), tmp_path / "model-best"
    checkpoints = Checkpoints(folder, on_first=lambda: None)
    checkpoints.finish(nlp)
    with pytest.warns(UserWarning, match="forget"):
        samples.update(nlp, samples.examples(nlp, 20, templates=samples.DRUG_TEMPLATES), 5)
    replace, seen = Path.replace, []

    def replace_and_load(source, target):
        replace(source, target)
        if Path(target).is_relative_to(folder / "ner"):
            seen.append(len(spacy.load(folder).get_pipe("ner").labels))

    monkeypatch.setattr(Path, "replace", replace_and_load)
    checkpoints._save(nlp, {})
    assert [count for count, _ in itertools.groupby(seen)] in ([3, 4], [4])


def test_a_save_that_fails_leaves_the_earlier_model_and_no_litter(tmp_path, monkeypatch):
    nlp, folder = samples.trained("ner", steps=0), tmp_path / "model-best"
    nlp.to_disk(folder)

    def full_disk(part):
        raise OSError("No space left on device")

    monkeypatch.setattr(nlp.get_pipe("ner"), "dump_part", full_disk)
    with contextlib.suppress(OSError):
        Checkpoints(folder, on_first=pytest.fail).finish(nlp)
    assert list(tmp_path.iterdir()) == [folder]
    assert spacy.load(folder).get_pipe("ner").labels
