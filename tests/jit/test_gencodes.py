import pytest

from cubinet import NoCompilerError
from cubinet.core.manifest import Kernel
from cubinet.jit import gencodes
from cubinet.loader.fit import Request
from cubinet.loader.host import Host
from jit.libraries import EVERY_TARGET


def kernel(supports=None):
    return Kernel("k", "torch", "0" * 64, {}, supports.split() if supports else EVERY_TARGET)


def chosen(archs, cuda, supports=None, driver=None):
    host = Host(tuple(archs), True, driver, "x86_64", "2.28", "3.12", {}.get)
    request = Request.of(kernel(supports), {}, host)
    return " ".join(map(str, gencodes.for_request(request, cuda, host)))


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
    ],
)
def test_the_most_specific_image(archs, cuda, supports, driver, expected):
    assert chosen(archs, cuda, supports, driver) == expected


@pytest.mark.parametrize(
    ("archs", "cuda", "supports", "driver", "message"),
    [
        ([100], "12.6", "100a", None, "CUDA 12.6 cannot compile it for 10.0"),
        ([70], "13.0", None, None, "CUDA 13.0 cannot compile it for 7.0"),
        ([90], "13.0", None, (12, 8), "set CUDA_HOME to a CUDA 12 toolkit"),
        ([200], "13.2", None, (13, 0), "can only make PTX for 20.0"),
    ],
)
def test_an_unfit_toolkit(archs, cuda, supports, driver, message):
    with pytest.raises(NoCompilerError, match=message):
        chosen(archs, cuda, supports, driver)


def test_only_sources_without_an_upper_bound_admit_an_unknown_gpu():
    assert gencodes.admits(kernel(), 200)
    assert not gencodes.admits(kernel("80 90"), 200)
    assert not gencodes.admits(kernel("80 90"), 100)
