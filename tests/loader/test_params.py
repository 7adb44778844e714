"""Only declared parameters make a variant."""

import pytest

from cubinet import InputError, Library
from cubinet.core.manifest import Kernel
from cubinet.loader.params import declared

KERNEL = Kernel(
    "k",
    "c",
    "0" * 64,
    {"dtype": ["f16", "bf16"], "dim": [1, 128], "causal": [False, True], "scale": [1.0]},
    [],
)
CLEAN = {"dtype": "bf16", "dim": 128, "causal": True, "scale": 1.0}


@pytest.mark.parametrize(
    "spelled",
    [
        {"dtype": "torch.bfloat16"},
        {"dtype": " BF16 "},
        {"dim": "128"},
        {"dim": 128.0},
        {"causal": 1},
        {"causal": "true"},
        {"scale": 1},
    ],
)
def test_spellings_give_the_declared_value_and_type(spelled):
    assert repr(declared(KERNEL, CLEAN | spelled)) == repr(CLEAN)


def test_a_parameter_with_one_value_may_be_left_out():
    assert declared(KERNEL, {"causal": True, "dim": 128, "dtype": "bf16"}) == CLEAN


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (CLEAN | {"batch": 7}, "no parameter 'batch'; its parameters: causal, dim, dtype, scale"),
        (CLEAN | {"dim": 96}, "needs dim to be one of 1, 128; got 96"),
        (CLEAN | {"dim": True}, "got True"),
        (CLEAN | {"dim": [128]}, "got [128]"),
        (CLEAN | {"causal": None}, "got None"),
        ({"dim": 1, "causal": True}, "needs dtype to be one of 'f16', 'bf16'"),
    ],
)
def test_errors_list_what_is_valid(wheels, params, message):
    wheels.kernel(**KERNEL.params)
    with pytest.raises(InputError) as caught:
        Library(wheels.package).load("k", **params)
    assert message in str(caught.value)


def test_equal_values_of_different_types_stay_apart(wheels):
    wheels.kernel(n=[1, True, 1.0])
    for number, n in enumerate([1, True, 1.0]):
        wheels.build(number, params={"n": n})
    library = Library(wheels.package)
    assert [library.load("k", n=n).value() for n in [1, True, 1.0] * 2] == [0, 1, 2] * 2
    with pytest.raises(InputError, match="got '1'"):
        library.load("k", n="1")


def test_the_order_of_keywords_does_not_mix_variants(wheels):
    wheels.kernel(a=[1, 2], b=[1, 2])
    wheels.build(12, params={"a": 1, "b": 2})
    wheels.build(21, params={"a": 2, "b": 1})
    library = Library(wheels.package)
    assert library.load("k", a=1, b=2).value() == 12
    assert library.load("k", b=1, a=2).value() == 21
    assert library.load("k", b=2, a=1) is library.load("k", a=1, b=2)


def test_unknown_kernels_and_the_wrong_method(wheels):
    wheels.kernel("norm")
    wheels.kernel("gemm", binding="")
    library = Library(wheels.package)
    with pytest.raises(InputError, match="its kernels: norm, gemm"):
        library.load("nrom")
    with pytest.raises(InputError, match=r"call Library\.cubin"):
        library.load("gemm")
    with pytest.raises(InputError, match=r"call Library\.load"):
        library.cubin("norm")
    with pytest.raises(InputError, match="has no file"):
        library.artifact("a.h")
