"""examples/flashinfer//jit_cache: generated targets, and wheels that FlashInfer itself loads."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from benchmarks.sidebyside import toolchain
from sass import sass
from workspace import CHECKOUT, Workspace, at_a_plain_path

EXAMPLE = CHECKOUT / "examples/flashinfer"
SAMPLE = [
    "gen_act_and_mul_module('silu')",
    "gen_mm_bf16_cublaslt_module()",
    "gen_cudnn_fmha_module()",
]
# The list for 9.0a is ten times as long as that for 8.0, which the quick tests keep to.
BOTH = "--repo_env=FLASHINFER_CUDA_ARCH_LIST=8.0 9.0a"
ATTENTION = "list(gen_fa2(torch.float16, torch.float16, 64, 64, False, False))"

# By architecture: the modules whose machine code is compared, and the others.
MODULES = {
    "8.0": (
        [
            f"{ATTENTION}[1]",
            "gen_cascade_module()",
            "gen_act_and_mul_module('gelu')",
            "gen_fp4_kv_dequantization_module()",
        ],
        [
            f"{ATTENTION}[0]",
            "gen_sampling_module()",
            "gen_norm_module()",
            "gen_rope_module()",
            "gen_act_and_mul_module('gelu_tanh')",
            "gen_spdlog_module()",
            "gen_api_log_stats_module()",
            "gen_hash_topk_module()",
        ],
    ),
    "9.0a": (
        [
            "gen_mla_swa_sm90_module()",
            "gen_tinygemm2_module()",
            "cake_tinygemm2_wgmma.aot_specs('sm_90a')[0]",
        ],
        [
            *SAMPLE,
            "colonels(0)",
            "gen_trtllm_utils_module()",
            "gen_act_and_mul_module('gelu')",
            "gen_cake_deco_fp8_attention_aot_modules('sm_90a')[0]",
            *(f"cake_tinygemm2_wgmma.aot_specs('sm_90a')[{n}]" for n in (1, 2, 3)),
            "gen_xqa_module(torch.float16, torch.float16, 16, 64, 1, False, torch.float16)",
        ],
    ),
}


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """A copy of the example, which the tests may edit."""
    scratch = tmp_path_factory.mktemp("jit_cache")
    root = shutil.copytree(EXAMPLE, scratch / "checkout", ignore=shutil.ignore_patterns("bazel-*"))
    (scratch / "cubinet").symlink_to(CHECKOUT)
    for path in [root / "MODULE.bazel", root / ".bazelrc"]:
        path.write_text(path.read_text().replace("../..", "../cubinet"))
    workspace = Workspace(scratch, root=root)
    workspace.flags.append("--repo_env=FLASHINFER_CUDA_ARCH_LIST=8.0")
    yield workspace
    workspace.close()


@pytest.fixture(scope="module")
def flashinfer(tmp_path_factory):
    """Runs flashinfer_user.py on the pinned package, with a toolkit in the usual layout."""
    installed = toolchain.as_installed(tmp_path_factory.mktemp("cuda"))
    scratch = tmp_path_factory.mktemp("parts")
    python = at_a_plain_path(toolchain.locked_python().parents[1], scratch) / "bin/python3.12"
    package = at_a_plain_path(toolchain.flashinfer(), scratch)

    def run(action, arch, calls, site="", **variables):
        environment = installed | {
            "FLASHINFER_CUDA_ARCH_LIST": arch,
            "FLASHINFER_NO_DOWNLOAD": "1",
            "HOME": str(tmp_path_factory.mktemp("home")),
            "PYTHONPATH": f"{package}:{site}".rstrip(":"),
        }
        command = [python, "-B", Path(__file__).with_name("flashinfer_user.py"), action, *calls]
        done = subprocess.run(command, env=environment | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return run


def generated(example):
    (folder,) = (example.scratch / "output/external").glob("*flashinfer_aot")
    return folder


def install(example, package, target, site, name="flashinfer-jit-cache"):
    links = [f"--find-links={wheel.parent}" for wheel in example.wheels(package, target).values()]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", *links]
    subprocess.run([*pip, "--target", site, name], check=True)
    return site


def entry_points(path):
    with open(path, "rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        defined = {symbol.name for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF"}
    names = {name for name in defined if name.startswith(("__tvm_ffi_", "FlashInfer"))}
    assert names, path
    return names


@pytest.mark.full
def test_flashinfer_loads_the_sample(example, flashinfer, tmp_path):
    build = example.build("//jit_cache:sample", archs="8.0")
    assert build.counts["CudaWheel"] == 2
    site = install(example, "jit_cache", "sample", tmp_path)
    # A part that an earlier build left behind, and that no installed wheel requires.
    (first,) = site.glob("flashinfer_jit_cache_sm80-*.dist-info")
    shutil.copytree(first, str(first).replace("_sm80", "_sm80_part1"))
    stale = site / "flashinfer_jit_cache_sm80_part1/jit_cache/norm/norm.so"
    stale.parent.mkdir(parents=True)
    shutil.copy(next(site.rglob("silu_and_mul.so")), stale)

    calls = [*SAMPLE, "gen_norm_module()"]
    paths = flashinfer("load", "8.0", calls, site, FLASHINFER_DISABLE_JIT="1")
    assert paths.pop("norm") is None
    assert paths == {
        name: f"{site}/flashinfer_jit_cache_sm80/jit_cache/{name}/{name}.so"
        for name in ("silu_and_mul", "mm_bf16_cublaslt", "fmha_cudnn_gen")
    }
    assert "FlashInferSetCurrentCubin" in entry_points(paths["fmha_cudnn_gen"])
    (own,) = flashinfer("ninja", "8.0", SAMPLE[:1]).values()
    assert entry_points(paths["silu_and_mul"]) == entry_points(own)
    assert sass(paths["silu_and_mul"]) == sass(own) != {}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["//jit_cache:sample", "--cuda_archs=8.6"], "no module of `kernels` supports sm86"),
        (["@flashinfer_aot//:headers", "--cuda_version=12.9"], "these targets are for CUDA 13.0"),
    ],
)
def test_what_was_not_generated_is_refused(example, flags, words):
    build = example.build("--nobuild", *flags, archs=None, fails=True)
    assert words in build.output


@pytest.mark.full
def test_the_default_list_passes_analysis(example):
    example.build("--nobuild", "//jit_cache:wheels", BOTH, archs="8.0;9.0a")
    summary = json.loads((generated(example) / "modules.json").read_text())
    assert len(summary["modules"]) == 2377
    assert summary["modules"]["norm"] == ["8.0", "9.0a"]
    assert (generated(example) / "BUILD.bazel").read_text().count("\ncuda_module(") == 2377
    assert summary["left_out"] == {
        "gen_moe_utils_module()": dict.fromkeys(
            ["8.0", "9.0a"], "its spec downloads files from NVIDIA"
        ),
        "gen_dcp_lse_reduce_module()": {"9.0a": "its spec needs a CUDA build of torch"},
    }


@pytest.fixture(scope="module")
def providers(example, flashinfer):
    """Both architectures' wheels, installed side by side. Their limit makes one of them split."""
    site = example.scratch / "site"
    for arch, groups in MODULES.items():
        names = list(flashinfer("name", arch, [*groups[0], *groups[1]]))
        package = f"sm{arch.replace('.', '')}"
        (example.root / package).mkdir()
        (example.root / package / "BUILD.bazel").write_text(
            'load("//jit_cache:defs.bzl", "flashinfer_wheels")\n'
            f'flashinfer_wheels(name = "wheels", modules = {names}, size_limit_mb = 5)\n'
        )
        example.build(f"//{package}:wheels", BOTH, archs=arch)
    install(example, "sm80", "wheels", site, "flashinfer-jit-cache-sm80")
    return install(example, "sm90a", "wheels", site)


@pytest.fixture(scope="module")
def loaded(providers, flashinfer):
    """The file that FlashInfer loads for each module, by architecture."""
    return {
        arch: flashinfer("load", arch, [*first, *second], providers, FLASHINFER_DISABLE_JIT="1")
        for arch, (first, second) in MODULES.items()
    }


@pytest.mark.full
def test_flashinfer_loads_25_modules(providers, loaded):
    assert len(loaded["8.0"] | loaded["9.0a"]) == 25
    for arch, paths in loaded.items():
        start = f"{providers}/flashinfer_jit_cache_sm{arch.replace('.', '')}"
        assert [name for name, path in paths.items() if not str(path).startswith(start)] == []
    assert any("_sm80_part1/" in path for path in loaded["8.0"].values())


@pytest.mark.full
@pytest.mark.parametrize("arch", MODULES)
@pytest.mark.parametrize("compare_sass", [True, False])
def test_modules_equal_flashinfers_own(loaded, flashinfer, arch, compare_sass):
    calls = MODULES[arch][0 if compare_sass else 1]
    # Entry points are host code, so their reference can do without machine code.
    flags = {} if compare_sass else {"FLASHINFER_EXTRA_CUDAFLAGS": "-fdevice-syntax-only"}
    built = flashinfer("ninja", arch, calls, **flags)
    assert len(built) == len(calls)
    for name, own in built.items():
        assert entry_points(loaded[arch][name]) == entry_points(own), name
        if compare_sass:
            assert sass(loaded[arch][name]) == sass(own) != {}, name


@pytest.mark.full
def test_the_generator_reruns_when_its_inputs_change(example):
    def generates():
        build = example.build("--nobuild", "//jit_cache:sample")
        return "FlashInfer for 8.0: 233 targets" in build.output

    example.build("--nobuild", "//jit_cache:sample", BOTH)
    assert generates()
    assert not generates()
    for name in ["generator/targets.py", "flashinfer.json"]:
        with open(example.root / name, "a") as file:
            file.write("\n")
        assert generates(), name
