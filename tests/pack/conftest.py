import subprocess
import sys

import pytest

# Each module is 0.4 MiB even when compressed.
SOURCE = """
    struct Noise {
        unsigned words[90000] = {};
        constexpr Noise(unsigned long state) {
            for (auto& word : words) word = (state = state * 6364136223846793005 + 1) >> 32;
        }
    };
    static constexpr Noise noise(NUMBER);
    extern "C" int word_at(int at) { return noise.words[at]; }
    extern "C" int number() { return NUMBER; }
"""


@pytest.fixture(scope="session")
def large_modules(workspace):
    """Five modules, of which two fit in 1 MiB. Each one's `number()` is its index."""
    rules = """
        package(default_visibility = ["//visibility:public"])
        [
            cuda_module(name = "m%d" % n, srcs = ["m.cc"], binding = "c", copts = ["-DNUMBER=%d" % n])
            for n in range(5)
        ]
    """  # noqa: E501
    workspace.write({"BUILD.bazel": rules, "m.cc": SOURCE}, "large")
    return [f"//large:m{n}" for n in range(5)]


@pytest.fixture
def pip_install(tmp_path):
    """Installs a name, with what it requires, out of some folders of wheels."""

    def install(name, *folders):
        links = [f"--find-links={folder}" for folder in folders]
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", *links]
        subprocess.run([*pip, "--target", tmp_path / "site", name], check=True)
        return tmp_path / "site"

    return install
