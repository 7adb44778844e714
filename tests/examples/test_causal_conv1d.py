"""examples/causal-conv1d: an extension on torch's whole API, with none of its files changed."""

import shutil
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest

from backend.user import replace
from benchmarks.sidebyside import machine_code, published
from cubinet.provision import parts
from workspace import CHECKOUT, Workspace
from wrap.project import outline

EXAMPLE = CHECKOUT / "examples/causal-conv1d"
BUILT = "external/cubinet++packages+causal_conv1d"
PYTHON = "--pybind11_pythons={}.{}".format(*sys.version_info)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("causal-conv1d"), EXAMPLE)
    yield workspace
    workspace.close()


def test_the_build_files_are_short():
    assert sum(len(file.read_text().splitlines()) for file in EXAMPLE.glob("*.bazel")) < 30


def test_the_library_wheel_has_the_projects_own_code_and_metadata(example):
    example.build("@causal_conv1d//:wheels", "--output_groups=library", "--torch_version=local")
    wheel = zipfile.Path(example.wheels(BUILT)["library"])
    sources = parts.install(EXAMPLE / "causal_conv1d.json")
    for file in sources.glob("causal_conv1d/*.py"):
        assert (wheel / "causal_conv1d" / file.name).read_bytes() == file.read_bytes()
    assert (wheel / "causal_conv1d_cuda.py").exists()
    info = wheel / "causal_conv1d-1.7.0.dist-info"
    metadata = (info / "METADATA").read_text()
    assert "Author: Tri Dao\n" in metadata and "Requires-Dist: torch\n" in metadata
    assert (info / "licenses/LICENSE").read_bytes() == (sources / "LICENSE").read_bytes()


@pytest.mark.full
def test_a_cut_builds_against_the_installed_torch(tmp_path):
    root = shutil.copytree(EXAMPLE, tmp_path / "example")
    sources = '["files/csrc/*"], exclude = ["files/csrc/*wd.cu"]), linkopts = ["-Wl,-z,undefs"]'
    replace(root / "causal_conv1d.BUILD.bazel", '["files/csrc/*"])', sources)
    # The headers of a torch for the CPU lack a file that this macro stands in for.
    flags = [PYTHON, "--torch_version=local", "--cuda_copt=-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE"]
    with closing(Workspace(tmp_path, root)) as workspace:
        workspace.build("@causal_conv1d//:ops", *flags)
        (module,) = workspace.bin.glob(f"{BUILT}/ops/*.so")
        made = outline(module, machine_code.functions)
    assert "PyInit_causal_conv1d_cuda" in made["exports"]
    assert any("causal_conv1d_update_kernel" in function.section for function in made["sass"])


@pytest.mark.full
def test_the_wheels_import_in_a_new_environment(example, tmp_path):
    example.build("@causal_conv1d//:wheels", PYTHON, archs="9.0a")
    wheels = example.wheels(BUILT)
    subprocess.run(
        [sys.executable, "-m", "twine", "check", "--strict", *wheels.values()], check=True
    )
    links = [f"--find-links={path.parent}" for path in wheels.values()]
    published.uv("venv", "--python", sys.executable, tmp_path / "user")
    wanted = ["torch==2.11.0", f"{wheels['library']}[cu13]"]
    published.uv("pip", "install", "--python", tmp_path / "user/bin/python", *links, *wanted)
    code = """if True:
        import importlib.util, torch, causal_conv1d, causal_conv1d_cuda
        print(importlib.util.find_spec("cubinet"), causal_conv1d_cuda.__file__.split("/")[-4])
        try:
            causal_conv1d.causal_conv1d_fn(torch.ones(1, 8, 8), torch.ones(8, 4))
        except RuntimeError as error:
            print(error)
    """
    said = subprocess.check_output([tmp_path / "user/bin/python", "-I", "-c", code], text=True)
    assert said.startswith("None causal_conv1d_jit_cache_cu13\nExpected x.is_cuda() to be true")
