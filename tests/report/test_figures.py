"""`cubinet report` after real builds."""

import zipfile

import pytest

KERNELS = """
    __device__ __noinline__ float called(float x) { return x * x; }
    __global__ void tile(float* x) {
      __shared__ float s[256];
      s[threadIdx.x] = x[threadIdx.x];
      __syncthreads();
      x[threadIdx.x] = called(s[255 - threadIdx.x]);
    }
    template <int N> __global__ void __launch_bounds__(1024, 2) wide(volatile float* x) {
      float kept[N];
      _Pragma("unroll") for (int i = 0; i < N; ++i) kept[i] = x[i];
      _Pragma("unroll") for (int i = 0; i < N; ++i) x[i] = kept[N - 1 - i];
    }
    __global__ void __launch_bounds__(1024, 2) hot(volatile float* x) {
      float kept[WIDTH];
      _Pragma("unroll") for (int i = 0; i < WIDTH; ++i) kept[i] = x[i];
      _Pragma("unroll") for (int i = 0; i < WIDTH; ++i) x[i] = kept[WIDTH - 1 - i];
    }
    template __global__ void wide<2>(volatile float*);
"""


def declare(workspace, package, width):
    rules = f"""
        cuda_cubins(name = "k", src = "k.cu", defines = ["WIDTH={width}"])
        kernel_wheels(name = "wheels", package = "figures", version = "1", kernels = [":k"])
    """
    workspace.write({"BUILD.bazel": rules, "k.cu": KERNELS}, package)
    return f"//{package}:wheels"


def test_a_report_covers_the_whole_build_however_little_ran(inside, package, cubinet):
    target = declare(inside, package, 4)
    inside.build(target)
    cold = cubinet("report", "--format=json").json
    functions = {row["name"]: row for row in cold["functions"]}
    assert functions["tile(float*)"]["shared_bytes"] == 1024
    assert 0 < functions["void wide<2>(float volatile*)"]["registers"] <= 32
    assert not functions["_Z6calledf"]["kernel"]
    (cubin,) = (inside.bin / package).rglob("sm_80.cubin")
    assert 0 < sum(row["code_bytes"] for row in cold["functions"]) < cubin.stat().st_size
    assert {row["gencode"] for row in cold["compiles"]} == {"compute_80", "sm_80"}
    assert all(row["peak_bytes"] > 1 << 20 for row in cold["compiles"])
    assert all(row["start"] + row["seconds"] <= cold["seconds"] for row in cold["timeline"])
    path = inside.wheels(package)["cubin"]
    (wheel,) = (row for row in cold["wheels"] if row["name"] == path.name)
    parts = {part["part"]: part for part in wheel["parts"]}
    assert wheel["bytes"] == path.stat().st_size
    assert parts["kernel k"]["unpacked"] == cubin.stat().st_size
    assert sum(part["files"] for part in wheel["parts"]) == len(zipfile.ZipFile(path).namelist())

    assert "0 cache hits, 0 misses" in inside.build(target).output
    idle = cubinet("report", "--format=json").json
    assert idle["total"]["up_to_date"] == sum(
        cold["total"][column] for column in ("hits", "misses", "up_to_date")
    )
    assert idle["total"]["hit_rate"] is None
    assert (idle["functions"], idle["wheels"], idle["gaps"]) == (
        cold["functions"],
        cold["wheels"],
        [],
    )

    inside.build(target, archs="9.0")
    assert {row["gencode"] for row in cubinet("report", "--format=json").json["functions"]} == {
        "sm_90"
    }


def test_a_new_spill_fails_the_comparison_and_a_hit_has_its_records(inside, package, cubinet):
    inside.build(declare(inside, package, 4))
    inside.build(declare(inside, package, 64))
    worse = cubinet("report", "--base=previous", "--fail-on=spills", "--format=json")
    assert worse.status == 1 and "1 case of new spills" in worse.err
    (failure,) = (row for row in worse.json["comparison"]["changes"] if row["fails"])
    assert (failure["name"], failure["base"]) == ("hot(float volatile*)", 0)

    assert not inside.build(declare(inside, package, 4)).executed
    better = cubinet("report", "--base=previous", "--format=json")
    assert better.status == 0
    assert {row["gencode"]: row["hit_rate"] for row in better.json["gencodes"]} == {
        "compute_80": 1,
        "sm_80": 1,
    }
    assert len(better.json["functions"]) == 4 and len(better.json["compiles"]) == 2
    assert not list((inside.bin / package).rglob("*.ptx"))


def test_suggestions_hold_only_where_they_are_true(inside, package, cubinet):
    files = {
        "BUILD.bazel": 'cuda_module(name = "m", srcs = ["k.cu", "glue.cu"], binding = "c")',
        "k.cu": """
            __global__ void k(int* x) {
            #if __CUDA_ARCH__ >= 890
              *x = 1;
            #endif
            }
        """,
        "glue.cu": 'extern "C" int answer() { return 42; }',
    }
    inside.write(files, package)
    inside.build(f"//{package}:m", archs="8.0;8.6;8.9")
    texts = {
        row["kind"]: row["text"] for row in cubinet("report", "--format=json").json["suggestions"]
    }
    assert len(cubinet("report", "--format=json").json["suggestions"]) == 2
    assert texts["host_only"].startswith(f"{package}/glue.cu has no device code")
    assert "`compute_80:sm_80,sm_86`" in texts["shared_ptx"]

    files["BUILD.bazel"] = files["BUILD.bazel"].replace('"c")', '"c", host_only = ["glue.cu"])')
    inside.write(files, package)
    inside.build(f"//{package}:m", archs="compute_80:sm_80,sm_86;8.9")
    assert cubinet("report", "--format=json").json["suggestions"] == []


@pytest.mark.full
def test_sources_that_share_ptx_are_told_from_those_that_do_not(inside, package, cubinet):
    files = {
        "BUILD.bazel": 'cuda_module(name = "m", srcs = ["plain.cu", "tuned.cu"], binding = "c")',
        "plain.cu": '__global__ void plain(int* x) { *x = 1; }\nextern "C" void entry() {}',
        "tuned.cu": "__global__ void k(int* x) {\n#if __CUDA_ARCH__ > 800\n*x = 1;\n#endif\n}",
    }
    inside.write(files, package)
    inside.build(f"//{package}:m", archs="8.0;8.9")
    (row,) = cubinet("report", "--format=json").json["suggestions"]
    assert row["text"] == (
        "compute_80 and compute_89 give the same PTX for plain.cu. `compute_80:sm_80,sm_89` would "
        "compile it once, but change the code of tuned.cu."
    )
    assert row["seconds"] > 0
