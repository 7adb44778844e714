"""The sandbox links to folders that are not its own, and must leave them as they are."""

import pytest

from cubinet.build import sandbox
from cubinet.build.scanned import Layout, content
from cubinet.core.errors import CubinetError


@pytest.mark.parametrize(
    "layout",
    [
        Layout(files={"tree/a.h": content(b"copy")}),
        Layout(files={"tree/new/b.h": content(b"copy")}),
        Layout(files={"c.h": content(b"copy")}, links={"tree/c.h": "c.h"}),
    ],
)
def test_nothing_is_laid_out_within_a_linked_folder(tmp_path, monkeypatch, layout):
    monkeypatch.chdir(tmp_path)
    (tree := tmp_path / "installed").mkdir()
    (tree / "a.h").write_text("original")
    with sandbox.enter({"tree": str(tree)}, "k.cu", "") as folder:
        folder.lay_out(Layout(files={"tree.h": content(b"copy")}))
        with pytest.raises(CubinetError, match=r"k\.cu: a copy of tree/\S+ would overwrite"):
            folder.lay_out(layout)
    assert {path.name: path.read_text() for path in tree.iterdir()} == {"a.h": "original"}
