import os
from pathlib import Path

from trustsweep.text.files import write_whole


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_whole(pipe, "text")
        assert (reader.read(), pipe.is_fifo()) == (b"text", True)


def test_a_private_file_is_private_while_it_is_written(tmp_path, monkeypatch):
    file, modes, write = tmp_path / "report.md", [], Path.write_bytes
    file.touch(0o600)
    monkeypatch.setattr(Path, "write_bytes", lambda path, data: (write(path, data), modes.append(path.stat().st_mode)))
    write_whole(file, "text")
    assert (file.read_text(), {mode & 0o777 for mode in [*modes, file.stat().st_mode]}) == ("text", {0o600})
