"""//kernels:all, from the build to the installed wheels, and the GPU check that carries them."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import venv
import zipfile
from importlib import metadata

import pytest

from cubinet.build import params
from cubinet.core.recipe import Recipe
from cubinet.provision import parts
from cubinet.vendors.cuda import driver
from cubinet.vendors.cuda.compile.job import CudaArguments
from sass import plain_nvcc, sass
from workspace import CHECKOUT, Workspace, run_python


@pytest.fixture(
    scope="module", params=["9.0a", pytest.param(None, marks=pytest.mark.full, id="default")]
)
def archs(request):
    return request.param


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("kernels"), root=CHECKOUT)
    yield workspace
    workspace.close()


@pytest.fixture(scope="module")
def wheels(checkout, archs):
    versions = "3.11,3.12,{}.{}".format(*sys.version_info)
    checkout.build("//kernels:all", f"--pybind11_pythons={versions}", archs=archs)
    return checkout.wheels("kernels")


@pytest.fixture(scope="module")
def site(checkout, wheels, tmp_path_factory):
    return checkout.install("kernels", tmp_path_factory.mktemp("site"))


def artifacts(site):
    for manifest in site.glob("*/manifest.jsonl"):
        for record in map(json.loads, manifest.read_text().splitlines()[1:]):
            if record["key"]:
                yield manifest.parent / record["path"], record


def test_the_wheels_install_and_verify(checkout, wheels, tmp_path):
    venv.create(tmp_path, with_pip=True)
    files = [*wheels.values(), *checkout.bin.glob("wheel/*.whl")]
    subprocess.run([tmp_path / "bin/pip", "install", "--quiet", *files], check=True)
    subprocess.run([tmp_path / "bin/cubinet", "verify", "cubinet_kernels"], check=True)
    code = "import cubinet; print(cubinet.Library('cubinet_kernels').load('rope').apply_rope)"
    assert b"_FuncPtr" in subprocess.check_output([tmp_path / "bin/python", "-Ic", code])


def test_every_module_loads(site):
    variants = [(r["kernel"], r["params"]) for _, r in artifacts(site) if r["binding"]]
    code = f"""
        import cubinet
        library = cubinet.Library("cubinet_kernels")
        print(*sorted({{type(library.load(n, **p)).__name__ for n, p in {variants}}}))
    """
    assert run_python(code, site, CUBINET_DISABLE_JIT="1") == "CDLL Module _OpNamespace module"


@pytest.mark.parametrize("pin", ["12.9.4", pytest.param("13.0.3", marks=pytest.mark.full)])
def test_the_extra_suits_the_cuda_bindings_of_torch(site, pin, tmp_path):
    """torch 2.10 requires exactly 12.9.4, or 13.0.3 in its build for CUDA 13."""
    (library,) = metadata.distributions(name="cubinet_kernels", path=[str(site)])
    cuda = [line.partition(";")[0] for line in library.requires if line.startswith("cuda-")]
    assert any(line.startswith("cuda-bindings") for line in cuda)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", f"--target={tmp_path}"]
    subprocess.run([*pip, *cuda, f"cuda-bindings=={pin}"], check=True)
    imports = re.search("from cuda.core import .*", (site / "cubinet_kernels/gemm.py").read_text())
    subprocess.run([sys.executable, "-S", "-c", imports[0]], cwd=tmp_path, check=True)


@pytest.mark.full
def test_100_000_decode_calls_without_a_gpu(site):
    """The real operator, loader and plan cache, on CPU tensors. Only the launch does nothing."""
    code = """
        import contextlib, random, torch
        from cubinet_kernels import decode

        torch.cuda.device = lambda _: contextlib.nullcontext()
        decode.current_stream = lambda: 0
        decode._multiprocessors = lambda _: 132
        variant = decode.library.load("decode", dtype="f16", head_dim=128)
        on_cpu = torch.library.Library(variant.name, "IMPL")
        on_cpu.impl("paged_decode", lambda *_: None, "CPU")
        as_cuda = torch._C.DispatchKeySet(torch._C.DispatchKey.CUDA)

        random.seed(0)
        queries = torch.empty(256, 16, 128, dtype=torch.float16)
        cache = torch.empty(64, 16, 1, 128, dtype=torch.float16)
        table = torch.empty(256, 64, dtype=torch.int32)
        for call in range(100_000):
            q = queries[: random.randint(1, 256), : call // 1000 % 16 + 1]
            decode._paged_decode.redispatch(as_cuda, q, q, cache, cache, table, table, 1.0)
        mapped = {line.split()[-1] for line in open("/proc/self/maps") if "/decode/" in line}
        print(len(mapped), len(decode.decode_plans), decode.decode_plans.capacity)
    """
    assert run_python(code, site, CUBINET_DEVICE_ARCH="9.0", CUBINET_DISABLE_JIT="1") == "1 8 8"


def test_manylinux(wheels):
    command = [sys.executable, "-m", "auditwheel", "show", "--json", wheels["jit_cache"]]
    report = json.loads(subprocess.check_output(command))
    assert int(report["overall_tag"].split("_")[2]) <= 28, report
    assert not report["external_libs"]
    with zipfile.ZipFile(wheels["jit_cache"]) as wheel:
        for name in wheel.namelist():
            for path in (CHECKOUT, parts.builtin("gcc-13")[0]):
                assert str(path).encode() not in wheel.read(name)


@pytest.mark.full
def test_the_sass_is_nvccs(site, archs, tmp_path):
    (tmp_path / "cubinet").mkdir()
    seen = set()
    for path, record in artifacts(site):
        # For the single gencode, one variant of each kernel will do.
        identity = record["kernel"] if archs else record["key"]
        if identity in seen:
            continue
        seen.add(identity)
        recipe = site / f"cubinet_kernels/_cubinet/recipes/{record['kernel']}.json"
        (unit,) = [unit for unit in Recipe.loads(recipe.read_text()).units if unit.has_device_code]
        (tmp_path / "cubinet/params.h").write_text(
            params.header(record["params"], {}, CudaArguments.TYPES)
        )
        flags = ["-O3", "-std=c++17", *unit.copts, *(f"-I{f}" for f in [tmp_path, *unit.includes])]
        gencodes = ";".join(record["gencodes"])
        plain = plain_nvcc(unit.source, tmp_path / "plain.o", gencodes, flags, cwd=CHECKOUT)
        assert sass(path) == sass(plain) != {}, record


@pytest.fixture(scope="module")
def gpu_check(checkout, wheels, archs, tmp_path_factory):
    """A quick folder, made with what `wheels` left in the disk cache."""
    if not archs:
        pytest.skip("the folder has gencodes of its own")
    folder = tmp_path_factory.mktemp("gpu-check") / "my dépôt"
    options = ["--quick", "--python={}.{}".format(*sys.version_info)]
    environment = {**os.environ, "CUBINET_DISK_CACHE": str(checkout.scratch / "disk-cache")}
    command = [sys.executable, CHECKOUT / "tools/gpu-check", *options, folder]
    subprocess.run(command, env=environment, check=True)
    return folder


def check(folder, *options):
    """The exit status, the report, and each test's outcome in it."""
    # Where no CUDA is installed, the JIT takes the locked toolkit as if it were.
    environment = {"CUDA_HOME": str(parts.builtin("cuda-13.0")[0]), **os.environ}
    done = subprocess.run([sys.executable, "check.py", *options], cwd=folder, env=environment)
    report = (folder / "report.md").read_text()
    return done.returncode, report, dict(re.findall(r"^\| `(.*)` \| (.*) \| ", report, re.M))


def test_the_gpu_check(gpu_check):
    status, report, outcomes = check(gpu_check)
    assert status == 0, report
    assert ("There is NO GPU, so no kernel ran" in report) == (not driver.gpus())
    launches = {
        outcome
        for test, outcome in outcomes.items()
        if test.startswith("checks/") and "test_machine" not in test
    }
    assert launches == {"passed" if driver.gpus() else "stopped at the launch"}
    assert outcomes["kernels/test_launch.py::test_tracing_needs_no_gpu[linear]"] == "passed"
    files = {test.partition("::")[0] for test in outcomes}
    all_slow = "\npytestmark = pytest.mark.slow\n"
    quick = (path for path in gpu_check.glob("*/test_*.py") if all_slow not in path.read_text())
    assert files == {str(path.relative_to(gpu_check)) for path in quick}


@pytest.fixture
def unruly(gpu_check, tmp_path):
    """A folder whose tests misbehave."""
    leave = shutil.ignore_patterns("test_*", "flashinfer*", "probes*", "report.md")
    folder = shutil.copytree(gpu_check, tmp_path / "folder", ignore=leave)
    tests = """
        import ctypes, os, signal, time
        def test_crash(): ctypes.string_at(0)
        def test_hang(): time.sleep(600)
        def test_wrong(): assert 1 + 1 == 3
        def test_fine(): pass
        def test_kill():
            os.kill(os.getppid(), signal.SIGKILL)
            os._exit(0)
        def test_late(): pass
    """
    (folder / "checks/test_unruly.py").write_text(textwrap.dedent(tests))
    return folder


def test_the_gpu_check_outlives_a_crash_and_a_hang(unruly):
    (unruly / "checks/test_broken.py").write_text("import absent_module")
    status, report, outcomes = check(unruly, "--workers=2", "--timeout=4", "-k", "not kill")
    assert status == 1
    assert list(outcomes.values()) == ["crashed", "passed", "hung", "passed", "failed"]
    for text in ["Segmentation fault", "in test_hang", "(1 + 1) == 3", "'absent_module'"]:
        assert text in report


@pytest.mark.full
def test_a_killed_gpu_check_leaves_its_report(unruly, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    status, report, outcomes = check(unruly, "--workers=1", "-k", "fine or kill or late")
    assert (status, list(outcomes.values())) == (-9, ["passed", "running", "not run"])
    assert "did not finish" in report


@pytest.mark.full
def test_the_gpu_check_ends_at_its_deadline(unruly):
    status, _, outcomes = check(unruly, "--workers=1", "--deadline=20", "-k", "hang or late")
    assert (status, list(outcomes.values())) == (1, ["cut off", "not run"])


def test_the_gpu_check_replaces_no_folder(tmp_path):
    (tmp_path / "mine").write_text("")
    command = [sys.executable, CHECKOUT / "tools/gpu-check", tmp_path]
    assert "is in use" in subprocess.run(command, capture_output=True, text=True).stderr
    assert os.listdir(tmp_path) == ["mine"]
