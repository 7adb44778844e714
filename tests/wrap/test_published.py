"""`cubinet wrap` around unmodified libraries from PyPI, beside their own builds."""

import functools
import os
import shlex
import zipfile
from pathlib import Path

import cmake
import pytest

from benchmarks.sidebyside import machine_code, published, toolchain
from cubinet.store import drafts
from cubinet.wrap import command, translate
from cubinet.wrap.workspace import Workspace
from sass import _stable
from wrap.project import CUBINET, Project, gcc, gxx, outline

pytestmark = pytest.mark.full

FLASH_ATTN = published.Package(
    "flash-attn==2.8.3.post2",
    "d0f9f0b08a986cdeadbffcf5ec8b3a8f514366c68ad1853d3ab061bc83cc340b",
    published.TORCH_2_7,
    {"FLASH_ATTENTION_FORCE_BUILD": "TRUE", "FLASH_ATTN_CUDA_ARCHS": "80"},
)
VLLM = published.Package(
    "vllm==0.36.0",
    "bed160ade6d9683b1001be352e5c8f23a32173185044aca96a8d0f23223f369a",
    published.Stack("2.14.0", "13.0"),
    {"TORCH_CUDA_ARCH_LIST": "8.0;8.9"},
)
# vLLM would clone these projects. None has a kernel for the gencodes above, but for flash-attn.
CLONED = ["DEEPGEMM", "DEEPSELECT", "FLASH_KDA", "FLASH_MLA", "FMHA_SM100", "TML_FA4"]
CLONED += ["TRITON_KERNELS", "VLLM_FLASH_ATTN"]
READ_IN_THEM = ["deep_gemm/__init__.py", "flash_mla/flash_mla_interface.py"]


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """The folder in which a stack is installed."""
    root = tmp_path_factory.mktemp("machines")

    @functools.cache
    def installed(stack):
        stack.install(root / stack.torch)
        return root / stack.torch

    yield installed
    drafts.remove(root)


@pytest.fixture
def checkout(tmp_path, store, machine):
    def unpacked(package, name):
        project, folder = Project(package.unpack(tmp_path / name), store), machine(package.stack)
        del project.env["NVCC_CCBIN"]
        project.env |= published.variables(folder / "venv", folder / "cuda", gxx())
        project.env |= {"CC": str(gcc()), "TORCH_CUDA_ARCH_LIST": "9.0", **package.variables}
        return project

    return unpacked


def instructions(file):
    """Like `sass`, but by digests, since disassembling a whole library takes minutes."""
    return sorted(
        f._replace(section=_stable(f.section)) for f in machine_code.functions(Path(file))
    )


@pytest.mark.parametrize(
    "package, compiles, module, entry_point",
    [
        (published.CAUSAL_CONV1D, 4, "causal_conv1d_cuda", "causal_conv1d_fwd"),
        (published.GSPLAT, 29, "gsplat.csrc", "rasterize_to_pixels_3dgs_fwd"),
    ],
    ids=["causal-conv1d", "gsplat"],
)
def test_a_whole_library(checkout, tmp_path, package, compiles, module, entry_point):
    project, plain = checkout(package, "wrapped"), checkout(package, "plain")
    line = "pip wheel --no-build-isolation --no-deps -w dist ."
    project.wrap(line, taken=compiles)
    plain.run(line)

    def contents(each):
        (wheel,) = each.root.glob("dist/*.whl")
        with zipfile.ZipFile(wheel) as archive:
            (name,) = (name for name in archive.namelist() if name.endswith(".so"))
            library = archive.extract(name, each.root / "unpacked")
            return outline(library, instructions) | {"files": sorted(archive.namelist())}

    ours = contents(project)
    assert ours == contents(plain) and ours["sass"]

    package.stack.environment(tmp_path / "user", *project.root.glob("dist/*.whl"))
    code = f"""
import importlib.util, torch, {package.pin.partition("=")[0].replace("-", "_")}, {module}
print(importlib.util.find_spec("cubinet"), callable({module}.{entry_point}))
"""
    user = Project(tmp_path / "empty", project.store)
    said = user.run(shlex.join([str(tmp_path / "user/bin/python"), "-I", "-c", code]))
    assert said.endswith("None True\n")


def analyse(project, build, monkeypatch):
    """Analyses the targets of all compiles. Gives their number, and the reasons of the others."""
    texts = project.run(f"ninja -C {build} -t commands").splitlines()
    with monkeypatch.context() as patch:
        patch.setenv("CUBINET_CACHE_DIR", str(project.store))
        workspace = Workspace()
        patch.chdir(workspace.root)
        translator, targets, reasons = translate.Translator(translate.new_disk()), [], []
        for text in texts:
            try:
                if job := command.read(text, str(build), project.env):
                    targets.append(translator.target(job))
            except command.DeclinedError as reason:
                reasons.append(f"{command.source_among(text.split())} {reason}")
        assert not workspace.write(targets)
    said = Project(workspace.root, project.store).run(f"{CUBINET} bazel build --nobuild //:all")
    assert f"Analyzed {len(targets) + 1} targets" in said
    return len(targets), reasons


def compare_objects(project, build, names):
    """Each name is the end of an object's path."""
    listed = project.run(f"ninja -C {build} -t targets all").splitlines()
    made = [line.partition(": ")[0] for line in listed]
    objects = [next(path for path in made if path.endswith(name)) for name in names]

    def outlines():
        found = []
        for path in (build / name for name in objects):
            symbols = project.run(f"nm --extern-only --portability {path}").splitlines()
            found.append(({_stable(" ".join(s.split()[:2])) for s in symbols}, instructions(path)))
            path.unlink()
        return found

    line = f"ninja -j{toolchain.CORES} -C {build} {shlex.join(objects)}"
    project.wrap(line, taken=len(names))
    ours = outlines()
    project.run(line)
    assert ours == outlines()
    assert sum(bool(code) for _, code in ours) >= 4


def test_flash_attn(checkout, monkeypatch):
    project = checkout(FLASH_ATTN, "flash-attn")
    # This ninja stops the build once torch has written build.ninja.
    project.write({"stop/ninja": '#!/bin/sh\ntest "$1" = --version\n'})
    (project.root / "stop/ninja").chmod(0o755)
    path = os.pathsep.join([str(project.root / "stop"), project.env["PATH"]])
    project.run("python setup.py build_ext", status=1, PATH=path)
    (build,) = project.root.glob("build/temp.*")
    assert analyse(project, build, monkeypatch) == (73, [])
    kernels = ["fwd_hdim32_fp16_causal", "fwd_hdim64_bf16_causal", "fwd_hdim192_fp16_causal"]
    kernels += ["bwd_hdim32_bf16_causal"]
    compare_objects(project, build, ["flash_api.o", *(f"{name}_sm80.o" for name in kernels)])


def test_vllm(checkout, monkeypatch):
    """CUTLASS comes from FlashInfer's wheel."""
    project = checkout(VLLM, "vllm")
    cutlass = toolchain.flashinfer() / "flashinfer/data/cutlass"
    project.write({f"absent/{name}": "" for name in READ_IN_THEM})
    folders = {f"{name}_SRC_DIR": str(project.root / "absent") for name in CLONED}
    project.env |= folders | {"VLLM_CUTLASS_SRC_DIR": str(cutlass), "CUDAHOSTCXX": str(gxx())}
    project.env["PATH"] = os.pathsep.join([cmake.CMAKE_BIN_DIR, project.env["PATH"]])
    project.run(
        "cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo -DVLLM_TARGET_DEVICE=cuda "
        f"-DVLLM_PYTHON_EXECUTABLE=$(command -v python) -DCUTLASS_INCLUDE_DIR={cutlass}/include "
        f"-DCUTLASS_TOOLS_UTIL_INCLUDE_DIR={cutlass}/tools/util/include"
    )
    assert analyse(project, project.root / "build", monkeypatch) == (95, [])
    # Two use CUB, one has gencodes of its own, and one includes CUTLASS.
    names = ["csrc/activation_kernels", "layernorm_kernels", "moe_align_sum_kernels"]
    names += ["gptq_marlin_repack", "scaled_mm_entry"]
    objects = ["moe/torch_bindings.cpp.o", *(f"/{name}.cu.o" for name in names)]
    compare_objects(project, project.root / "build", objects)
