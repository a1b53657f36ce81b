import shutil

import pytest
import samples
from batch_samples import assert_same_results, read_shards, succeeds, tag, write_texts

from spacy_taskoov.batch import engine
from spacy_taskoov.batch.shards import Shards
from spacy_taskoov.files import locked


@pytest.fixture(autouse=True)
def _loaded_once(ner_nlp, ner_folder, monkeypatch):
    """Loading the usual pipeline for each job would take most of these tests' time."""
    load = engine.with_settings

    def reuse(model, *settings):
        return ner_nlp if model == str(ner_folder) else load(model, *settings)

    monkeypatch.setattr(engine, "with_settings", reuse)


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
        stopped = tag(*job[:3], again)
    assert stopped.exit_code == 130 and "Run the same command again" in stopped.stderr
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


def test_another_inputs_fault_stays_listed_and_fails_no_later_job(job, tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"text": "Ba left ."}\n{broken\n')
    assert "Left out 1 record" in str(tag(job[0], tmp_path / "bad.jsonl", *job[2:]).exception)
    succeeds(job[0], write_texts(tmp_path / "more.jsonl", 5), *job[2:])
    assert "bad.jsonl" in (job[3] / "errors.log").read_text()


def test_files_of_one_name_are_kept_apart_and_none_is_tagged_twice(ner_folder, tmp_path):
    for name in ("a/x y.txt", "b/x y.txt", "b/X_y.txt", "b/" + "é" * 120):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text("Ba left .")
    for _ in ("first run", "rerun"):
        succeeds(ner_folder, tmp_path / "in", tmp_path / "in" / "a", "-o", tmp_path / "out")
        sources = [row["source"] for row in read_shards(tmp_path / "out")]
        assert len(sources) == len(set(sources)) == 4


@pytest.mark.parametrize("typed_alike", [False, True])
def test_files_of_one_name_keep_their_results_across_runs(
    ner_folder, tmp_path, monkeypatch, typed_alike
):
    for year in (2023, 2024, 2023):
        (folder := tmp_path / str(year)).mkdir(exist_ok=True)
        (folder / "news.txt").write_text(f"Ba left in {year} .")
        monkeypatch.chdir(folder if typed_alike else tmp_path)
        name = "news.txt" if typed_alike else f"{year}/news.txt"
        succeeds(ner_folder, name, "-o", tmp_path / "out", *["--overwrite"] * typed_alike)
    assert sorted(row["text"][-6:-2] for row in read_shards(tmp_path / "out")) == ["2023", "2024"]


def test_a_job_goes_on_after_its_working_folder_has_moved(ner_folder, tmp_path, monkeypatch):
    (first := tmp_path / "first").mkdir()
    monkeypatch.chdir(first)
    succeeds(ner_folder, write_texts(first / "in.jsonl", 50).name, "-o", "out")
    monkeypatch.chdir(moved := first.rename(tmp_path / "moved"))
    assert "Tagged 0 records" in succeeds(ner_folder, "in.jsonl", "-o", "out").stderr
    assert len(read_shards(moved / "out")) == 50


@pytest.mark.parametrize("to", ["jsonl", "conll"])
@pytest.mark.parametrize("fault", ["wrong flag", "unreadable"])
def test_an_input_that_cannot_be_read_replaces_nothing(job, fault, to):
    before, flags = files(job[3]), ["--overwrite", "--to", to]
    if fault == "unreadable":
        job[1].write_bytes(b"%PDF-1.7")
    else:
        flags += ["--word-column", "body"]
    assert "earlier shards stay" in str(tag(*job, *flags).exception)
    assert (job[3] / "errors.log").read_text()
    (job[3] / "errors.log").unlink()
    assert files(job[3]) == before


def test_a_wrong_flag_is_not_in_the_next_runs_way(job, tmp_path):
    assert tag(*job[:3], tmp_path / "again", "--word-column", "body").exit_code
    succeeds(*job[:3], tmp_path / "again")
    assert_same_results(tmp_path / "again", job[3])


def test_another_pipelines_shards_stay_until_their_input_is_tagged(job, tmp_path):
    more = write_texts(tmp_path / "more.jsonl", 5)
    result = succeeds(job[0], more, *job[2:], "--to", "conll", "--overwrite")
    assert "left in place" in result.stderr and len(read_shards(job[3])) == 100


@pytest.mark.parametrize(("to", "size"), [("jsonl", 0), ("jsonl", 50), ("spacy", 50)])
def test_a_cut_shard_is_made_again(ner_folder, tmp_path, to, size):
    arguments = ner_folder, write_texts(tmp_path / "in.jsonl", 40), "-o", tmp_path / "out"
    succeeds(*arguments, "--to", to)
    shard = min(arguments[3].iterdir())
    whole = shard.read_bytes()
    shard.write_bytes(whole[:size])
    assert "into 1 shard " in succeeds(*arguments, "--to", to).stderr
    assert shard.read_bytes() == whole


def test_a_second_job_in_the_folder_is_refused(job):
    with locked(job[3]):
        assert "another run is writing" in str(tag(*job).exception)
