import os

import pytest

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
