import fcntl
import os
import re
import struct
import subprocess
import sys
import termios

import pytest

import cubinet
from cubinet.cli import main
from cubinet.jit.prebuild import select
from cubinet.loader.catalog import Catalog
from jit.libraries import NUMBERED


def selected(wheels, *kernels, **params):
    variants = select(Catalog(wheels.package), kernels, params)
    return " ".join(k.kernel + "".join(map(str, values.values())) for _, k, values in variants)


def test_selections(wheels):
    wheels.source(name="a", params={"t": ["f16", "bf16"], "n": [1, 2]})
    wheels.source(name="b")
    assert selected(wheels) == "a1f16 a1bf16 a2f16 a2bf16 b"
    assert selected(wheels, t="bfloat16") == "a1bf16 a2bf16 b"
    assert selected(wheels, "a", t=["half"], n=range(2, 3)) == "a2f16"
    assert (
        selected(wheels, ("a", {"n": 1}), ("a", {"n": 2, "t": "bf16"}), t="f16") == "a1f16 a2bf16"
    )
    with pytest.raises(cubinet.InputError, match="their parameters: n, t"):
        selected(wheels, batch=1)
    with pytest.raises(cubinet.InputError, match="one of 1, 2; got 3"):
        selected(wheels, n=[1, 3])


def test_excluded_combinations_are_left_out(wheels):
    wheels.source(name="a", params={"m": [1, 2], "n": [1, 2]})
    wheels.kernels["a"] = wheels.kernels["a"]._replace(exclude=[{"m": 2, "n": 2}])
    wheels.write_index()
    assert selected(wheels, "a") == "a11 a12 a21"
    with pytest.raises(cubinet.InputError, match="is no variant"):
        selected(wheels, "a", m=2, n=2)


def test_only_what_is_missing_is_compiled_and_a_failure_stops_no_other(wheels, caplog, monkeypatch):
    wheels.source(NUMBERED, params={"n": [1, 2, 13, 3]})
    wheels.source(name="hopper", supports=["90a"])
    wheels.build(100, params={"n": 1})
    library = cubinet.Library(wheels.package)
    with pytest.raises(cubinet.CompileError, match="unlucky number"):
        library.prebuild()
    assert [record.getMessage()[:29] for record in caplog.records] == [
        "cubinet: compiling 3 variants"
    ]
    result = library.prebuild(n=[1, 2, 3])
    assert (len(result.present), result.compiled) == (3, [])
    assert result.unsupported == ["hopper on compute capability 8.0"]
    monkeypatch.setenv("CUBINET_DISABLE_JIT", "1")
    assert [library.load("k", n=n).value() for n in (1, 2, 3)] == [100, 2, 3]


def test_the_command(wheels, capsys, monkeypatch):
    wheels.source(NUMBERED, params={"n": [1, 2, 13]})
    monkeypatch.setenv("CUBINET_DISABLE_JIT", "1")

    def run(words):
        return main(["prebuild", wheels.package, *words.split()]), "".join(capsys.readouterr())

    status, output = run("k --device 8.0,9.0 n=1")
    assert status == 0 and "2 compiled, 0 already there" in output
    status, output = run("n = 1, 13")
    assert status == 1 and "unlucky number" in output and "1 already there" in output
    for words, message in [("x", "its kernels: k"), ("n=5", "1, 2, 13"), ("n=", "has no value")]:
        status, output = run(words)
        assert status == 2 and message in output


def test_a_terminal_gets_a_progress_bar(wheels):
    wheels.source()
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    command = [sys.executable, "-m", "cubinet", "prebuild", wheels.package]
    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as errors:
        subprocess.run(command, stderr=errors, check=True)
        assert re.search(rb"cubinet prebuild: +\d+%.*[12]/2", terminal.read(1 << 16))
