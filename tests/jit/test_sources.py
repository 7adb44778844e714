"""Only the sources that the key covers are compiled."""

import pytest

import cubinet
from cubinet.core import manifest
from loader import modules
from loader.wheels import flip, write

INCLUDING = '#include <vendor/deep/a.h>\nextern "C" int value() { return A; }'


def load(wheels, name="k"):
    return cubinet.Library(wheels.package).load(name).value()


def test_a_damaged_source_is_not_compiled(wheels):
    flip(wheels.source()["k.cc"])
    with pytest.raises(cubinet.NoArtifactError, match="is damaged"):
        load(wheels)


def test_an_edited_recipe_is_not_compiled(wheels):
    wheels.source(copts=["-O2"])
    recipe = wheels.folder / manifest.RECIPES / "k.json"
    recipe.write_text(recipe.read_text().replace("-O2", "-O0"))
    with pytest.raises(cubinet.FormatError, match="do not give the key"):
        load(wheels)


def test_a_path_outside_the_tree_is_refused(wheels):
    wheels.source(files={"../../outside.h": ""})
    with pytest.raises(cubinet.FormatError, match="is refused"):
        load(wheels)


def test_a_vendored_tree_is_mounted_and_checked(wheels, monkeypatch):
    digest = wheels.tree({"include/vendor/deep/a.h": "#define A 3", "tool.py": ""})
    tree = wheels.folder / manifest.TREES / digest
    write(tree / "__pycache__/tool.cpython-312.pyc", b"")
    wheels.source(INCLUDING, trees={"external/v": digest}, includes=["external/v/include"])
    assert load(wheels) == 3
    write(tree / "include/added.h", b"")
    monkeypatch.setenv("CUBINET_DEVICE_ARCH", "9.0")
    with pytest.raises(cubinet.FormatError, match="has changed or missing files"):
        load(wheels)


def test_two_versions_of_a_third_party_header_are_fetched_side_by_side(wheels, mirror):
    for version in (1, 2):
        text = f"#define A {version}"
        files = {"external/t/vendor/deep/a.h": text}
        shipped = wheels.source(INCLUDING, f"k{version}", files=files, includes=["external/t"])
        shipped["external/t/vendor/deep/a.h"].unlink()
        wheels.file(f"v{version}/vendor/deep/a.h", text.encode(), wheel=None)
        mirror.add(text.encode())
    wheels.write_index(mirrors=[mirror.url])
    assert len(cubinet.Library(wheels.package).prebuild().compiled) == 2
    assert (load(wheels, "k1"), load(wheels, "k2")) == (1, 2)


def test_a_shared_library_is_linked_from_where_it_will_be_loaded(wheels, python, tmp_path):
    text = 'extern "C" int other();\nextern "C" int value() { return other(); }'
    wheels.source(text, libraries=["libother.so.1"], requires={"other": "2"})
    code = "print(library.load('k').value())"
    assert "NoCompilerError" in (errors := python.start(code).communicate()[1])
    assert "needs libother.so.1" in errors
    modules.shared_object("int other() { return 5; }", tmp_path / "libother.so.1")
    path = {"LD_LIBRARY_PATH": str(tmp_path)}
    assert "needs other 2 or later" in python.start(code, **path).communicate()[1]
    (wheels.root / "other-2.0.dist-info").mkdir()
    assert python(code, **path) == "5"
