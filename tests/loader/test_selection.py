"""Files with the right key that a kernel's `archs`, `gencodes` or `arch_srcs` rule out."""

import pytest

from cubinet import Library, NoArtifactError
from cubinet.core import manifest
from loader import modules


def declare(wheels, images=(), **fields):
    """Changes what the key does not cover, as a new library wheel would."""
    wheels.kernels["k"] = wheels.kernels["k"]._replace(**fields)
    wheels.write_index()
    wheels.write_manifest("jit_cache", images={"k": dict(images)})


def outcome(wheels, monkeypatch, device):
    monkeypatch.setenv("CUBINET_DEVICE_ARCH", device)
    try:
        return str(Library(wheels.package).load("k").value())
    except NoArtifactError as error:
        return str(error)


@pytest.mark.parametrize(
    ("fields", "device", "words"),
    [
        ({"supports": ["90..", "90a.."]}, "8.0", "sm_80, which the `archs` of k no longer admit"),
        ({"supports": ["80", "90"]}, "9.0", "sm_90a, which the `archs` of k no longer admit"),
        ({"supports": ["90a"]}, "12.0", "compute_80, which the `archs` of k no longer admit"),
        ({"gencodes": {"80": ""}}, "8.0", "the `gencodes` of k leave 8.0 out"),
        ({"gencodes": {"80": ""}}, "8.9", "sm_80, which the `gencodes` of k rule out"),
        ({"gencodes": {"86": ""}}, "8.6", "the `gencodes` of k leave 8.6 out"),
        ({"gencodes": {"90": ""}}, "9.0", "the `gencodes` of k leave 9.0 out"),
        ({"gencodes": {"90a": "90"}}, "9.0", "sm_90a, which the `gencodes` of k rule out"),
    ],
)
def test_what_was_narrowed_is_left_out(wheels, monkeypatch, fields, device, words):
    wheels.kernel()
    wheels.build(7, "sm_80 compute_80 sm_90a")
    declare(wheels, **fields)
    assert words in outcome(wheels, monkeypatch, device)


def test_what_is_still_supported_still_loads(wheels, monkeypatch):
    wheels.kernel()
    wheels.build(7, "sm_75 sm_86")
    declare(wheels, {"made_from": {"sm_86": "80"}}, supports=["80"])
    assert "no longer admit" in outcome(wheels, monkeypatch, "7.5")
    assert outcome(wheels, monkeypatch, "8.6") == "7"


def test_narrowing_reaches_a_manifest_of_format_1(wheels, monkeypatch):
    wheels.kernel(supports=["86..", "90a.."])
    wheels.build(7, "sm_80 sm_90")
    wheels.write_manifest("jit_cache", format=1)
    assert "no longer admit" in outcome(wheels, monkeypatch, "8.0")
    assert outcome(wheels, monkeypatch, "9.0") == "7"


def test_a_source_whose_ptx_the_driver_cannot_read(wheels, python, tmp_path):
    wheels.kernel()
    wheels.build(7, "sm_90a", cuda="13.2")
    declare(wheels, {"arch_srcs": {"a.cu": ["compute_80"]}}, arch_srcs={"a.cu": ["80", "80+ptx"]})
    code = """
    try:
        print(library.load("k").value())
    except cubinet.NoArtifactError as error:
        print(error)
    """
    for version, expected in [(13020, "7"), (13000, "holds a.cu as compute_80, which 9.0 cannot")]:
        (folder := tmp_path / str(version)).mkdir()
        env = modules.driver(folder, [90], version) | {"CUBINET_DEVICE_ARCH": ""}
        printed = python(code, **env)
        assert printed == expected or (version == 13000 and expected in printed)


@pytest.mark.parametrize(
    ("cuda", "driver", "loads"),
    [("13.2", 13020, True), ("13.0", 13020, True), ("12.6", 12060, False), ("12.9", 13020, False)],
)
def test_orin(wheels, python, tmp_path, cuda, driver, loads):
    wheels.kernel()
    wheels.build(7, "sm_80", cuda=cuda)
    env = modules.driver(tmp_path, [87], driver) | {"CUBINET_DEVICE_ARCH": ""}
    output, errors = python.start("print(library.load('k').value())", **env).communicate()
    assert (output == "7\n", "no image for 8.7" in errors) == (loads, not loads)


def test_format_1_keeps_its_meaning(wheels, monkeypatch):
    """It listed every target of its day, and had neither `gencodes` nor `arch_srcs`."""
    wheels.kernel(supports=["80", "121"])
    wheels.build(7, "sm_86")
    for path in (wheels.folder / manifest.INDEX, wheels.provider("jit_cache") / manifest.MANIFEST):
        text = path.read_text().replace('"format":2', '"format":1')
        path.write_text(text.replace('"arch_srcs":{},', "").replace('"gencodes":{},', ""))
    assert "CUBINET_DISABLE_JIT forbids a compile" in outcome(wheels, monkeypatch, "13.0")
    assert outcome(wheels, monkeypatch, "8.6") == "7"
