import shutil

import pytest
import samples
from batch_samples import assert_same_results, read_shards, succeeds, tag, write_texts

from spacy_taskoov.batch.shards import Shards


@pytest.fixture
def job(ner_folder, tmp_path):
    """The arguments of a job that has run."""
    arguments = ner_folder, write_texts(tmp_path / "in.jsonl", 100), "-o", tmp_path / "out"
    succeeds(*arguments)
    return arguments


def files(folder):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.iterdir()}


def test_a_stopped_job_goes_on_where_it_was(job, tmp_path, monkeypatch):
    write, again = Shards.write, tmp_path / "again"

    def stop_at_the_third(self, name, tagged):
        if "-000002-" in name:
            (again / f".{name}.123.partial").write_bytes(tagged.data[:9])
            raise KeyboardInterrupt
        write(self, name, tagged)

    with monkeypatch.context() as patch:
        patch.setattr(Shards, "write", stop_at_the_third)
        assert tag(*job[:3], again).exit_code != 0
    finished = {name: stamp for name, stamp in files(again).items() if name[0] != "."}
    assert "already finished: 2." in succeeds(*job[:3], again).stderr
    assert finished.items() < files(again).items()
    assert_same_results(again, job[3])


def test_a_copy_of_the_model_is_the_same_model(job, tmp_path):
    before = files(job[3])
    succeeds(shutil.copytree(job[0], tmp_path / "run" / "model-best").parent, *job[1:])
    assert files(job[3]) == before


def test_a_model_retrained_in_place_is_another_model(job, tmp_path):
    model = shutil.copytree(job[0], tmp_path / "model")
    samples.trained("ner", steps=2).to_disk(model)
    (job[3] / "notes.txt").write_text("mine")
    before = files(job[3])
    assert "from another pipeline" in str(tag(model, *job[1:]).exception)
    assert "from another pipeline" in str(tag(*job, "--to", "conll").exception)
    assert files(job[3]) == before
    succeeds(model, *job[1:], "--overwrite")
    assert files(job[3]).keys() & before.keys() == {"notes.txt"}
    assert [row["id"] for row in read_shards(job[3])] == list(range(100))


def test_only_the_changed_chunk_is_tagged_again(job):
    before = files(job[3])
    job[1].write_text(job[1].read_text().replace('"id": 50', '"id": 77'))
    assert "from other input" in str(tag(*job).exception)
    assert files(job[3]) == before
    succeeds(*job, "--overwrite")
    assert len(files(job[3]).items() - before.items()) == 1
    assert [row["id"] for row in read_shards(job[3])] == [*range(50), 77, *range(51, 100)]


@pytest.mark.parametrize("kept_shards", [0, 2])
def test_a_shorter_input_leaves_no_old_results(job, kept_shards):
    count = sum(len(p.read_bytes().splitlines()) for p in sorted(job[3].iterdir())[:kept_shards])
    job[1].write_text("".join(job[1].read_text().splitlines(keepends=True)[:count]))
    assert "--overwrite" in str(tag(*job).exception)
    succeeds(*job, "--overwrite")
    assert [row["id"] for row in read_shards(job[3])] == list(range(count))


def test_results_of_other_inputs_stay(job, tmp_path):
    succeeds(job[0], write_texts(tmp_path / "more.jsonl", 5), *job[2:], "--overwrite")
    assert len(read_shards(job[3])) == 105


def test_files_of_one_name_are_kept_apart_and_none_is_tagged_twice(ner_folder, tmp_path):
    for name in ("a/x y.txt", "b/x y.txt", "b/X_y.txt", "b/" + "é" * 120):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text("Ba left .")
    for _ in ("first run", "rerun"):
        succeeds(ner_folder, tmp_path / "in", tmp_path / "in" / "a", "-o", tmp_path / "out")
        sources = [row["source"] for row in read_shards(tmp_path / "out")]
        assert len(sources) == len(set(sources)) == 4
