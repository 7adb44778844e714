"""Copying an installed toolkit."""

import pytest

from cubinet.core.errors import CubinetError
from cubinet.vendors.cuda import local

PROFILE = 'TOP = $(_HERE_)/..\nINCLUDES += "-I$(TOP)/$(_TARGET_DIR_)/include"\n'


@pytest.fixture
def toolkit(tmp_path, monkeypatch):
    def make(files, release="13.1"):
        home = tmp_path / "home"
        nvcc = f"#!/bin/sh\necho 'Cuda compilation tools, release {release}, V{release}.1'"
        for name, text in {"bin/nvcc": nvcc, "bin/nvcc.profile": PROFILE, **files}.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
            (home / name).chmod(0o755)
        monkeypatch.setenv("CUDA_HOME", f" {home}/ ")
        return home

    return make


def copied(part):
    answer = local.copy(part)
    assert not [path for path in part.rglob("*") if path.is_symlink()]
    files = sorted(str(path.relative_to(part)) for path in part.rglob("*") if path.is_file())
    return answer["facts"], [file for file in files if not file.startswith("bin/nvcc")]


def test_a_prefix_gives_only_the_toolkit(toolkit, tmp_path):
    own = ["targets/sbsa-linux/include/cuda.h", "targets/x86_64-linux/include/cuda.h"]
    home = toolkit(dict.fromkeys([*own, "include/zlib.h", "bin/python"], ""))
    (home / "targets/x86_64-linux/include/gone.h").symlink_to("nowhere")
    facts, files = copied(tmp_path / "part")
    assert files == own
    assert (facts["version"], facts["machines"]) == ("13.1", ["x86_64", "aarch64"])


def test_a_toolkit_newer_than_the_table_is_asked(toolkit, tmp_path):
    answer = (
        "release 14.0, Allowed values for this option: 'sm_130a','sm_130','compute_80','sm_80'."
    )
    toolkit({"bin/nvcc": f'#!/bin/sh\necho "{answer}"'})
    assert copied(tmp_path / "part")[0]["targets"] == ["80", "130", "130a"]


def test_the_layout_of_wheels(toolkit, tmp_path):
    toolkit(dict.fromkeys(["include/cuda.h", "lib/libcudart_static.a", "lib/libcublas.so.13"], ""))
    expected = ["include/cuda.h", "lib/libcudart_static.a", "lib64/libcudart_static.a"]
    assert copied(tmp_path / "part")[1] == expected


@pytest.mark.parametrize(
    ("files", "release", "words"),
    [
        ({"bin/nvcc.profile": "CICC_PATH = /opt/nvvm/bin"}, "13.0", "names /opt/nvvm/bin"),
        ({"bin/nvcc.profile": 'INCLUDES += "-I/opt/include"'}, "13.0", "names /opt/include"),
        ({}, "11.8", "use CUDA 12.6 or later"),
        ({}, "", "does not tell its version"),
    ],
)
def test_refusals(toolkit, tmp_path, files, release, words):
    toolkit(files, release)
    with pytest.raises(CubinetError, match=words):
        local.copy(tmp_path / "part")
