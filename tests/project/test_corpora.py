import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from scripts import corpora, make_sample
from scripts.corpora import PINS, PROJECT, SPLITS, get_corpus, git_blob
from spacy_taskoov.errors import TaskoovError


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server with a corpus "tiny", and the folder that holds its files."""
    folder, pins = tmp_path / "served/owner/repo/c0ffee/data", []
    folder.mkdir(parents=True)
    for split in SPLITS:
        (folder / split).write_bytes(data := f"{split} O\n".encode())
        pin = {"corpus": "tiny", "lang": "en", "task": "ner", "file": split, "split": split}
        pin |= {"commit": "c0ffee", "github_repo": "owner/repo", "repo_path": f"data/{split}"}
        pins.append({**pin, "git_blob": git_blob(data)})
    monkeypatch.setitem(corpora.PINS, "tiny", pins)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", folder
        server.shutdown()


def test_blob_ids_are_gits():
    assert git_blob(b"hello\n") == "ce013625030ba8dba906f756967f9e9ca394464a"


def test_every_corpus_pins_its_splits_in_order():
    for pins in PINS.values():
        assert tuple(pin["split"] for pin in pins) in (SPLITS, ("train", "test", "names"))
        assert all(len(pin["commit"]) >= 7 and len(pin["git_blob"]) == 40 for pin in pins)


def test_a_download_is_kept_and_a_damaged_one_replaced(mirror, tmp_path):
    url, served = mirror
    files = get_corpus("tiny", url, tmp_path / "assets").files
    (served / "train").unlink()
    files["dev"].write_text("damaged")
    assert get_corpus("tiny", url, tmp_path / "assets").files == files
    assert [file.read_text() for file in files.values()] == ["train O\n", "dev O\n", "test O\n"]


def test_wrong_content_is_refused_and_not_kept(mirror, tmp_path):
    url, served = mirror
    (served / "dev").write_text("changed upstream")
    with pytest.raises(TaskoovError, match="data/dev: its git blob id"):
        get_corpus("tiny", url, tmp_path / "assets")
    assert [path.name for path in (tmp_path / "assets/tiny").iterdir()] == ["train"]


def test_a_missing_download_is_an_error(mirror, tmp_path):
    url, served = mirror
    (served / "test").unlink()
    with pytest.raises(TaskoovError, match="data/test: cannot be downloaded.*404"):
        get_corpus("tiny", url, tmp_path / "assets")


def test_a_local_folder_is_taken_unverified(mirror):
    folder = mirror[1]
    (folder / "train").write_text("my own copy")
    assert get_corpus("tiny", str(folder)).files["train"].read_text() == "my own copy"
    folder = folder.rename(folder.with_name("tiny"))
    assert get_corpus("tiny", str(folder.parent)).files["dev"] == folder / "dev"
    (folder / "train").unlink()
    with pytest.raises(TaskoovError, match="tiny needs .*train"):
        get_corpus("tiny", str(folder.parent))


def test_a_corpus_may_have_a_name_list_and_no_dev_file(tmp_path):
    for pin in PINS["reddit-drugs"]:
        (tmp_path / pin["file"]).touch()
    corpus = get_corpus("reddit-drugs", str(tmp_path))
    assert (list(corpus.files), len(corpus.names)) == (["train", "test"], 1)
    corpus.save(tmp_path / "saved.json")
    assert corpus == corpora.Corpus.load(tmp_path / "saved.json")


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(TaskoovError, match="'wnut'; expected one of .*'wnut17'"):
        get_corpus("wnut")


def test_the_sample_is_what_its_script_writes():
    for name, text in make_sample.sample_files().items():
        assert (PROJECT / "sample" / name).read_text("utf-8") == text
