"""Which new files make an editable install look again, and how it words a failure."""

import re

import pytest

from backend.user import write
from cubinet.backend import failure, inputs


@pytest.mark.parametrize(
    ("build", "path", "matters"),
    [
        ('glob(["csrc/**"])', "/csrc/deep/x.tpp", True),
        ("glob(['**/*.def'])  # it's \"ours\"", "/x.def", True),
        ('glob(["csrc/*"])', "/csrc/Table", True),
        ('glob([folder + "/*." + kind])', "/a/x.tpp", True),
        ('glob(["%s/*.%s" % pair, "{}/*.{kind}".format(x)])', "/a/x.tpp", True),
        ('glob(["csrc/**", "src/**/*.py"])', "/src/lib/more.py", False),
        ('glob(["csrc/**"])', "/logs/run.txt", False),
    ],
)
def test_a_file_that_a_glob_may_match(tmp_path, build, path, matters):
    write(tmp_path, {"defs.bzl": build})
    patterns = inputs.glob_patterns([str(tmp_path / "defs.bzl")])
    assert any(re.search(pattern, path) for pattern in patterns) == matters


def test_new_files_are_seen_behind_links_and_in_hidden_folders(tmp_path):
    write(tmp_path, dict.fromkeys(["lib/.gen/a.h", "lib/.gen/x.tpp", "b/b.h", "b/c/y.tpp"], ""))
    (tmp_path / "lib/linked").symlink_to(tmp_path / "b")
    root = f"{tmp_path}/lib"
    found = inputs.beside([f"{root}/.gen/a.h", f"{root}/linked/b.h"], inputs.visible(root))
    assert {f"{root}/.gen/x.tpp", f"{root}/linked/c/y.tpp"} < set(found)


def test_the_error_comes_before_any_number_of_warnings():
    head = "ERROR: /p/BUILD:3:12: Compiling k.cu failed: (Exit 1): python3 failed: error executing"
    warnings = [f"k.cu({line}): warning #177-D: unused" for line in range(200)]
    output = "\n".join(["INFO: Analyzed", head, *warnings, "k.cu(201): error: no", "INFO: Elapsed"])
    lines = failure.explain(output, "Bazel could not build.").splitlines()
    assert lines[:2] == ["k.cu(201): error: no", warnings[0]]
    assert lines[-2:] == ["(123 more lines)", "Bazel could not build."]
