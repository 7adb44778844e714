"""Which installed file a load chooses, and what it says of the others."""

import contextlib
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cubinet
from cubinet import Library, NoArtifactError
from cubinet.core import manifest
from loader.wheels import Wheels, flip, truncate


def value(wheels, **params):
    return Library(wheels.package).load("k", **params).value()


def miss(wheels, **params):
    with pytest.raises(NoArtifactError) as caught:
        value(wheels, **params)
    return str(caught.value)


@pytest.mark.parametrize(
    ("device", "expected"),
    [("8.0", 1), ("86", 1), ("sm_89", 2), ("9.0", 3), ("10.3", 4), ("12.1", 5), ("8.7", 5)],
)
def test_the_most_specific_image_wins(wheels, monkeypatch, device, expected):
    wheels.kernel()
    wheels.build(5, "compute_80")
    for number, gencodes in enumerate(["sm_80 sm_90", "sm_89", "sm_90a", "sm_100f"], 1):
        wheels.build(number, gencodes, wheel=f"jit_cache_{number}")
    monkeypatch.setenv("CUBINET_DEVICE_ARCH", device)
    assert value(wheels) == expected


def test_a_wheel_of_other_sources_is_passed_over(wheels):
    wheels.kernel(n=[1])
    wheels.build(1, params={"n": 1}, wheel="jit_cache")
    wheels.kernel(n=[1])
    assert "_jit_cache 1.0: built from other sources" in miss(wheels)
    wheels.build(2, params={"n": 1}, wheel="jit_cache_sm80")
    assert value(wheels) == 2


def test_a_miss_lists_every_candidate(wheels):
    wheels.kernel(n=[1, 2])
    wheels.build(1, "sm_90a", params={"n": 1}, wheel="a")
    wheels.build(2, params={"n": 2}, wheel="b")
    wheels.provider("c")
    wheels.write_manifest("c", left_out={"k": "needs 8.0"})
    message = miss(wheels, n=1)
    assert "k(n=1) on compute capability 8.0" in message
    assert "holds sm_90a, and no image for 8.0" in message
    assert "_b 1.0: does not hold this variant" in message
    assert "_c 1.0: k was left out: needs 8.0" in message
    assert f"or install a {wheels.package}_jit_cache wheel" in message


def test_a_gpu_that_the_sources_do_not_support(wheels):
    wheels.kernel(supports=["90a"])
    assert "support only 90a" in miss(wheels)


@pytest.mark.parametrize("harm", [flip, truncate, lambda path: path.unlink()])
def test_a_damaged_file_is_never_loaded(wheels, harm):
    wheels.kernel(supports=["75", "80"])
    harm(wheels.build(1))
    assert "reinstall its wheel" in miss(wheels)
    wheels.build(2, "compute_75", wheel="other")
    assert value(wheels) == 2


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"requires": {"torch": "99.0"}}, "needs torch 99.0 or later, and 2."),
        ({"requires": {"no-such-thing": "1.0"}}, "none is installed"),
        ({"glibc": "2.999"}, "needs glibc 2.999"),
        ({"python": "3.1"}, "built for Python 3.1,"),
        ({"machine": "riscv64"}, "built for riscv64"),
    ],
)
def test_another_abi_is_passed_over_before_dlopen(wheels, fields, reason):
    wheels.kernel()
    path = wheels.build(**fields)
    assert reason in miss(wheels)
    with open("/proc/self/maps") as maps:
        assert str(path) not in maps.read()


@pytest.mark.parametrize(("installed", "fits"), [("2.10.0a0+git1", True), ("2.9.1", False)])
def test_versions_compare_as_numbers(wheels, installed, fits):
    (wheels.root / f"Some_Thing-{installed}.dist-info").mkdir()
    wheels.kernel()
    wheels.build(1, requires={"some-thing": "2.10"})
    wheels.build(2, "compute_80")
    assert value(wheels) == (1 if fits else 2)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (b'"path":"', b'"path":"../', "must be relative, without '..'"),
        (b'"path":"', b'"path":"/', "must be relative"),
        (b'"format":2', b'"format":3', "has format 3, and this cubinet reads formats 1 and 2"),
        (b'"size"', b'"size', "is damaged"),
    ],
)
def test_a_bad_manifest_is_refused_and_not_fatal(wheels, old, new, reason):
    wheels.kernel()
    wheels.build(1)
    path = wheels.provider("jit_cache") / manifest.MANIFEST
    path.write_bytes(path.read_bytes().replace(old, new))
    assert reason in miss(wheels)
    wheels.build(2, wheel="other")
    assert value(wheels) == 2


def test_no_flipped_bit_of_a_manifest_gives_another_variant(wheels):
    wheels.kernel(n=[1, 2])
    for n in (1, 2):
        wheels.build(n, params={"n": n}, glibc="2.17")
    path = wheels.provider("jit_cache") / manifest.MANIFEST
    clean = path.read_bytes()

    @settings(derandomize=True, max_examples=400, deadline=None, database=None)
    @given(st.integers(0, len(clean) - 1), st.integers(0, 7))
    def check(at, bit):
        path.write_bytes(clean[:at] + bytes([clean[at] ^ 1 << bit]) + clean[at + 1 :])
        with contextlib.suppress(NoArtifactError):
            assert value(wheels, n=2) == 2

    check()


def test_a_newer_index_is_refused(wheels):
    wheels.write_index(format=3)
    with pytest.raises(cubinet.FormatError, match="upgrade cubinet"):
        value(wheels)


def test_cubins_are_chosen_and_verified_at_each_call(wheels):
    wheels.kernel(binding="")
    paths = [wheels.build(n, name) for n, name in enumerate(["compute_80", "sm_80", "sm_90a"])]
    library = Library(wheels.package)
    assert library.cubin("k") == paths[1]
    flip(paths[1])
    assert library.cubin("k") == paths[0]


@pytest.mark.parametrize("style", ["RUNFILES_DIR", "RUNFILES_MANIFEST_FILE"])
def test_runfiles_come_first(wheels, tmp_path, monkeypatch, style):
    wheels.kernel()
    wheels.build(1, "compute_80")
    wheels.file("a.h", b"header")
    runfiles = tmp_path / "test.runfiles"
    folder = shutil.copytree(wheels.root, runfiles / manifest.RUNFILES / wheels.package)
    (runfiles / "MANIFEST").write_text(f"{manifest.RUNFILES}/{wheels.package} {folder}\n")
    wheels.build(2, "sm_80")
    monkeypatch.setenv(style, str(runfiles / ("" if style == "RUNFILES_DIR" else "MANIFEST")))
    assert value(wheels) == 1
    assert cubinet.get_artifact("a.h", wheels.files[0].sha256).is_relative_to(folder)


def test_providers_may_lie_in_another_folder_of_the_path(wheels, tmp_path, monkeypatch):
    wheels.kernel()
    wheels.build(3)
    (tmp_path / "target").mkdir()
    for path in list(wheels.root.glob("*_jit_cache*")):
        shutil.move(path, tmp_path / "target")
    monkeypatch.syspath_prepend(tmp_path / "target")
    assert value(wheels) == 3


def test_a_library_that_is_not_there(isolated):
    other = Wheels(isolated)
    with pytest.raises(cubinet.InputError, match=f"not installed.*{other.package}"):
        Library("absent").load("k")
    with pytest.raises(cubinet.InputError, match="not a built kernel library"):
        Library("json").load("k")
    with pytest.raises(cubinet.InputError, match="not a package name"):
        Library("../x").load("k")
