import os
import subprocess
import sys
import textwrap

import pytest

from jit.libraries import NUMBERED

SUITE = """
    import os
    import pytest
    import cubinet

    library = cubinet.Library("PACKAGE")

    @pytest.fixture
    def warm(monkeypatch):
        monkeypatch.setenv("CUBINET_DISABLE_JIT", "1")

    @pytest.mark.cubinet(library, "k")
    @pytest.mark.parametrize("n", [1, 2])
    @pytest.mark.parametrize("batch", [1, 8])
    def test_parameters(warm, n, batch):
        assert library.load("k", n=n).value() == n

    @pytest.mark.cubinet("PACKAGE", "k", n=lambda test: test["half"] * 2)
    @pytest.mark.parametrize("half", [2])
    def test_function(warm, half):
        assert library.load("k", n=4).value() == 4

    @pytest.mark.cubinet(library, "k", n=13)
    def test_broken():
        library.load("k", n=13)

    @pytest.mark.cubinet(library, "k", n=99)
    def test_refused():
        with pytest.raises(cubinet.InputError):
            library.load("k", n=99)

    @pytest.mark.skipif(True, reason="")
    @pytest.mark.cubinet(library, "k", n=5)
    def test_skipped(): ...

    @pytest.mark.cubinet(library, "k", n=6)
    def test_deselected(): ...
"""


@pytest.fixture
def run(wheels, tmp_path):
    wheels.source(NUMBERED, params={"n": [1, 2, 4, 5, 6, 13]})

    def pytest_of(suite, *options):
        text = textwrap.dedent(suite).replace("PACKAGE", wheels.package)
        (tmp_path / "test_suite.py").write_text(text)
        plugins = ["-p", "cubinet.pytest_plugin", "-p", "xdist.plugin", "--strict-markers"]
        return subprocess.run(
            [sys.executable, "-m", "pytest", "-q", *plugins, *options, "test_suite.py"],
            cwd=tmp_path,
            env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ).stdout

    return pytest_of


def test_the_selected_variants_are_built_once_and_a_failure_is_left_to_its_test(run, results):
    output = run(SUITE, "-n2", "-k", "not deselected")
    assert "1 failed, 6 passed, 1 skipped" in output
    assert "FAILED test_suite.py::test_broken" in output and "unlucky number" in output
    assert output.count("cubinet: compiling 4 variants") == 1
    assert len(results()) == 3
    output = run(SUITE, "-k", "parameters or function")
    assert "5 passed" in output and "cubinet:" not in output


@pytest.mark.parametrize("option", ["--collect-only", "--no-cubinet-prebuild"])
def test_options_that_build_nothing(run, results, option):
    assert "error" not in run(SUITE, option, "-k", "deselected")
    assert not results()


def test_a_suite_without_the_marker_imports_nothing_more(run):
    suite = """
        import sys
        def test_modules():
            assert [m for m in sys.modules if "cubinet." in m] == ["cubinet.pytest_plugin"]
    """
    assert "1 passed" in run(suite)
