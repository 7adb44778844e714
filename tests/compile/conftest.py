import textwrap
from pathlib import Path

import pytest

from differential import steps


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files below the current folder, which is new."""
    (tmp_path / "checkout").mkdir()
    monkeypatch.chdir(tmp_path / "checkout")

    def write(files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(textwrap.dedent(text))

    return write


@pytest.fixture
def build(write, tmp_path):
    """Builds a module of those files that are sources, with the others as headers."""
    count = iter(range(100))

    def build(files, **fields):
        write(files)
        sources = [name for name in files if name.endswith((".cu", ".cpp", ".c"))]
        headers = [name for name in files if name not in sources]
        return steps.module(tmp_path / f"out{next(count)}", sources, headers, **fields)

    return build
