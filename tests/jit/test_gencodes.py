import pytest

from cubinet import NoCompilerError
from cubinet.core.manifest import Kernel
from cubinet.graph.values import Toolkit
from cubinet.jit import gencodes
from cubinet.jit.tools import Tools
from cubinet.loader.fit import Request
from cubinet.loader.host import Host
from cubinet.vendors.cuda import serving
from cubinet.vendors.cuda.graph.gencodes import dotted, toolkit_archs
from loader.wheels import write


def kernel(supports=None, served=()):
    return Kernel(
        "k", "torch", "0" * 64, {}, (supports or "50.. 90a.. 100f..").split(), gencodes=dict(served)
    )


def chosen(archs, cuda, supports=None, driver=None, served=(), asks=False):
    host = Host(tuple(map(dotted, archs)), True, driver, "x86_64", "2.28", "3.12", {}.get)
    request = Request.of(kernel(supports, served), {}, host)
    toolkit = Tools.find(None, host).able(cuda) if asks else Toolkit(cuda, toolkit_archs(cuda))
    return " ".join(gencodes.for_request(request, toolkit, host))


@pytest.mark.parametrize(
    ("archs", "cuda", "supports", "driver", "expected"),
    [
        ([86], "13.0", None, None, "sm_86"),
        ([90], "13.0", None, None, "sm_90a"),
        ([89], "13.0", "80", None, "sm_80"),
        ([103], "13.0", "100f", None, "sm_100f"),
        ([103], "12.8", None, (13, 0), "sm_100"),
        ([120], "12.6", None, (12, 8), "compute_90"),
        ([90], "13.2", None, (13, 0), "sm_90a"),
        ([120, 80], "13.0", None, None, "sm_80 sm_120a"),
        ([90, 80], "13.0", "90a", None, "sm_90a"),
        ([107], "13.4", None, None, "sm_107a"),
        ([107], "13.0", None, None, "sm_103f"),
        ([90], "13.0", "80 89 80+ptx", None, "compute_80"),
        ([86], "13.0", "80 80+ptx", None, "sm_80 compute_80"),
        ([87], "13.2", "80", None, "sm_80"),
    ],
)
def test_the_most_specific_image(archs, cuda, supports, driver, expected):
    assert chosen(archs, cuda, supports, driver) == expected


@pytest.mark.parametrize(
    ("archs", "cuda", "supports", "driver", "message"),
    [
        ([100], "12.6", "100a", None, "CUDA 12.6 cannot compile it for 10.0"),
        ([87], "12.9", "86", (12, 8), "can only make PTX for 8.7"),
        ([70], "13.0", None, None, "CUDA 13.0 cannot compile it for 7.0"),
        ([90], "13.0", None, (12, 8), "set CUDA_HOME to a CUDA 12 toolkit"),
        ([200], "13.2", None, (13, 0), "can only make PTX for 20.0"),
    ],
)
def test_an_unfit_toolkit(archs, cuda, supports, driver, message):
    with pytest.raises(NoCompilerError, match=message):
        chosen(archs, cuda, supports, driver)


@pytest.mark.parametrize(
    ("arch", "cuda", "served", "expected"),
    [
        (103, "13.0", {"100a": "100f", "103a": "100f"}, "sm_100f"),
        (100, "12.8", {"100a": "100f"}, "sm_100a"),
        (90, "13.0", {"90a": "90"}, "sm_90"),
        (86, "13.0", {"80": "", "86": "80"}, "sm_80"),
        (86, "13.0", {"80": ""}, "sm_86"),
    ],
)
def test_the_gencodes_map(arch, cuda, served, expected):
    assert chosen([arch], cuda, served=served) == expected


def supports(kernel, arch):
    return not serving.unsupported(kernel, dotted(arch))


def test_which_gpus_a_kernel_supports():
    assert supports(kernel(), 200)
    assert supports(kernel("80 80+ptx"), 200)
    assert not supports(kernel("80 90"), 200)
    assert not supports(kernel("80 90"), 100)
    for key in ("90", "90a"):
        assert not supports(kernel(served={key: ""}), 90)
    assert not supports(kernel("80", {"80": ""}), 86)


def test_a_toolkit_newer_than_the_table_is_asked(tmp_path, monkeypatch):
    allowed = "Allowed values for this option:  'compute_130','sm_130',\n'sm_130a','sm_80'."
    write(tmp_path / "bin/nvcc", f"#!/bin/sh\necho \"Say, 'sm_50'. {allowed}\"".encode()).chmod(
        0o755
    )
    write(tmp_path / "bin/nvcc.profile", b"")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    monkeypatch.setenv("CXX", "/bin/sh")
    monkeypatch.delenv("CUBINET_JIT_TOOLKIT", raising=False)
    assert chosen([130, 86], "14.0", "80.. 90a.. 100f..", asks=True) == "sm_80 sm_130a"
    with pytest.raises(NoCompilerError, match=r"cannot compile it for 7\.5"):
        chosen([75], "14.0", asks=True)
