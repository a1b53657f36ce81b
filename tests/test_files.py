import errno
import itertools
import os
import signal
import sys
from functools import partial
from pathlib import Path

import pytest

from spacy_taskoov import files
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import replacing


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    (path := tmp_path / "file").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="There are no named pipes here.")
def test_links_and_pipes_are_written_through(tmp_path):
    target, link, pipe = (tmp_path / name for name in ("target", "link", "pipe"))
    link.symlink_to(target)
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for path in (link, pipe):
            with replacing(path) as file:
                file.write(b"new")
        assert reader.read() == target.read_bytes() == b"new"
    assert link.is_symlink() and pipe.is_fifo()


def write_folder(path, content):
    with files.replacing_folder(path) as folder:
        for name in ("meta.json", "config.cfg", content):
            (folder / name).write_text(content)


def content_of(folder):
    (content,) = {file.read_text() for file in Path(folder).iterdir() if file.name[0] != "."}
    return content


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("can_swap", [True, False])
@pytest.mark.parametrize("written", ["out", "out/model-best"])
def test_a_kill_at_every_step_leaves_a_whole_folder(tmp_path, monkeypatch, can_swap, written):
    if not can_swap:
        monkeypatch.setattr(files, "_swap", lambda *_: False)
    out, found = tmp_path / "out", []
    for step in itertools.count():
        with files.locked(out):
            write_folder(tmp_path / written, "old")
        assert sorted(path.name for path in tmp_path.rglob(".*")) == []
        if not (child := os.fork()):
            events = itertools.count()

            def kill(event, _, step=step, events=events):
                if event in ("open", "os.rename", "os.remove", "os.rmdir") and next(events) == step:
                    os.kill(os.getpid(), signal.SIGKILL)

            try:
                with files.locked(out):
                    sys.addaudithook(kill)
                    write_folder(tmp_path / written, "new")
            finally:
                os._exit(0)
        killed = os.waitpid(child, 0)[1]
        found.append(content_of(files.best_or_itself(out)))
        if not killed:
            break
    assert found == sorted(found, reverse=True) and (found[0], found[-1]) == ("old", "new")


@pytest.mark.skipif(os.name == "nt", reason="There are no modes here.")
def test_what_is_replaced_keeps_its_mode(tmp_path):
    write_folder(out := tmp_path / "out", "old")
    modes = {out: 0o700, out / "meta.json": 0o600, out / "config.cfg": 0o640}
    for path, mode in modes.items():
        path.chmod(mode)
    write_folder(out, "new")
    files.write_text(out / "meta.json", "newer")
    assert {path: path.stat().st_mode & 0o777 for path in modes} == modes


def test_no_file_is_open_in_a_folder_that_is_replaced(tmp_path):
    """Windows would refuse to rename it."""
    with files.locked(out := tmp_path / "out"):
        assert not list(out.iterdir())
        write_folder(out, "new")
        with pytest.raises(TaskoovError, match="another run is writing"), files.locked(out):
            pass


def test_a_second_run_is_refused_and_an_unused_folder_goes(tmp_path):
    out = tmp_path / "new" / "out"
    with files.locked(out):
        for _ in range(2):
            with pytest.raises(TaskoovError, match="another run is writing"), files.locked(out):
                pass
    assert not list(tmp_path.iterdir())


def test_a_full_disk_is_reported_under_the_users_path(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_folder(out := tmp_path / "out", "old")
    monkeypatch.setattr(os, "fsync", full)
    with (
        pytest.raises(TaskoovError) as raised,
        files.replacing_folder(out) as folder,
        replacing(folder / "model"),
    ):
        pass
    assert str(raised.value) == f"{out}: cannot be written. No space left on device."
    assert isinstance(raised.value, OSError) and raised.value.errno == errno.ENOSPC
    assert content_of(out) == "old" and list(tmp_path.iterdir()) == [out]


def test_an_error_about_another_file_keeps_its_name(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"), replacing(tmp_path / "out"):
        (tmp_path / "absent").read_text()


def test_the_longest_name_can_be_written(tmp_path):
    with replacing(path := tmp_path / ("é" * 127)) as file:
        file.write(b"new")
    assert path.read_bytes() == b"new"


@pytest.mark.parametrize(
    ("check", "path", "message"),
    [
        (files.check_output_file, "notes", "is a folder"),
        (files.check_output_file, "notes/a.txt/b", "a.txt: is a file"),
        (files.check_output_file, "x" * 300, "cannot be written. File name too long"),
        (partial(files.check_output_file, inputs=["notes/a.txt"]), "notes/a.txt", "the input"),
        (files.check_output_folder, "notes/a.txt", "is a file; expected a folder"),
        (partial(files.check_output_pipeline, overwrite=False), "model", "--overwrite"),
        (partial(files.check_output_pipeline, overwrite=True), "notes", "no pipeline"),
        (partial(files.check_output_pipeline, overwrite=True), ".", "as a whole"),
    ],
)
def test_a_bad_output_is_refused(tmp_path, monkeypatch, check, path, message):
    monkeypatch.chdir(tmp_path)
    write_folder("model", "old")
    with replacing("notes/a.txt"):
        pass
    with pytest.raises(TaskoovError, match=message):
        check(path)
    check("new/deep")
    assert not Path("new").exists()
