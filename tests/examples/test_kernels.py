"""//kernels:all, from the build to the installed wheels."""

import json
import shutil
import subprocess
import sys
import venv
import zipfile

import pytest

from cubinet.compile import params
from cubinet.core.recipe import Recipe
from cubinet.provision import parts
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


def test_the_kernels_own_tests(site, tmp_path):
    """Those that need a GPU skip without one."""
    shutil.copytree(CHECKOUT / "kernels/tests", tmp_path / "tests")
    code = f"import pytest; raise SystemExit(pytest.main(['-q', '{tmp_path}/tests']))"
    assert " passed" in run_python(code, site)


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


def test_the_sass_is_nvccs(site, archs, tmp_path):
    (tmp_path / "cubinet").mkdir()
    seen = set()
    for path, record in artifacts(site):
        # The default run takes one variant of each kernel.
        identity = record["kernel"] if archs else record["key"]
        if identity in seen:
            continue
        seen.add(identity)
        recipe = site / f"cubinet_kernels/_cubinet/recipes/{record['kernel']}.json"
        (unit,) = [unit for unit in Recipe.loads(recipe.read_text()).units if unit.is_cuda]
        (tmp_path / "cubinet/params.h").write_text(params.header(record["params"], {}))
        flags = ["-O3", "-std=c++17", *unit.copts, *(f"-I{f}" for f in [tmp_path, *unit.includes])]
        gencodes = ";".join(record["gencodes"])
        plain = plain_nvcc(unit.source, tmp_path / "plain.o", gencodes, flags, cwd=CHECKOUT)
        assert sass(path) == sass(plain) != {}, record
