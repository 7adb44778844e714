"""`cubinet why` after real builds."""

import json

import pytest

from cubinet.report.graph import Action

BUILD = """
    genrule(name = "made", srcs = ["made.in"], outs = ["made.h"], cmd = "cp $< $@")
    cuda_library(name = "headers", hdrs = ["a.h", "b.h", "unused.h", "made.h"])
    cuda_cubins(name = "a", src = "a.cu", deps = [":headers"], copts = {copts})
    cuda_cubins(name = "b", src = "b.cu", deps = [":headers"], params = {{"n": {values}}})
    kernel_wheels(name = "wheels", package = "why", version = "{version}", kernels = [":a", ":b"])
"""


class Project:
    def __init__(self, workspace, package, cubinet):
        self.workspace, self.package, self.cubinet = workspace, package, cubinet
        self.declare()
        self.write(
            {
                "a.h": "#define A 1",
                "b.h": "#define B 1",
                "unused.h": "",
                "made.in": "#define M 1",
                "a.cu": '#include "a.h"\n#include "made.h"\n__global__ void a(int* x){*x=A+M;}',
                "b.cu": '#include "b.h"\n__global__ void b(int* x) { *x = B; }',
            }
        )

    def write(self, files):
        self.workspace.write(files, self.package)

    def declare(self, copts=(), values=(1,), version="1"):
        text = BUILD.format(copts=list(copts), values=list(values), version=version)
        self.write({"BUILD.bazel": text})

    def build(self, *flags, target="wheels", **options):
        return self.workspace.build(f"//{self.package}:{target}", *flags, **options)

    def why(self, *flags, base=(), **options):
        """Builds, checks that every miss has a cause, and returns those by their wording."""
        executed = self.build(*flags, **options).executed
        report = self.cubinet("why", "--json", *base).json
        outputs = {output for cause in report["causes"] for output in cause["outputs"]}
        assert len(outputs) == len(executed) == report["total"]["misses"]
        return {
            f"{row['kind']} {row['subject']} {'; '.join(row['changes'])}".replace(
                self.package, "p"
            ): row["steps"]
            for row in report["causes"]
        }


@pytest.fixture
def project(inside, package, cubinet):
    built = Project(inside, package, cubinet)
    built.build()
    return built


def test_an_edit_is_named_with_all_that_follows_from_it(project, cubinet):
    project.write({"a.h": "#define A 2"})
    steps = {"CudaScan": 2, "CudaPtx": 1, "CudaCubin": 1, "CudaWheel": 2}
    assert project.why() == {"header p/a.h changed": steps}
    assert f"header {project.package}/a.h: changed\n    6 missed" in cubinet("why").out

    project.write({"unused.h": "// new"})
    assert project.why() == {"header p/unused.h changed": {"CudaScan": 2}}

    assert project.why() == {}
    assert "Nothing missed" in cubinet("why").out

    # The two builds before this one ran no compile, so their logs say nothing of any.
    project.write({"b.h": "#define B 2", "made.in": "#define M 2"})
    causes = project.why()
    assert set(causes) == {"header p/b.h changed", "file p/made.in changed"}
    assert causes["header p/b.h changed"]["CudaCubin"] == 1
    assert causes["file p/made.in changed"]["CudaCubin"] == 1


def test_flags_gencodes_and_variants_are_named(project):
    project.declare(copts=["-DX=1"])
    assert set(project.why()) == {"flag -DX=1 was added to copts"}
    project.declare(copts=["-DX=2"], version="2")
    assert set(project.why()) == {
        "flag -DX=2 replaced -DX=1 in copts",
        'metadata version of //p:wheels changed from "1" to "2"',
    }
    causes = project.why(archs="8.0;9.0")
    assert set(causes) == {"gencode sm_90 is new"}
    assert causes["gencode sm_90 is new"]["CudaPtx"] == 2
    assert set(project.why(archs="9.0")) == {"gencode sm_80 was dropped"}
    project.declare(copts=["-DX=2"], version="2", values=[1, 2])
    assert project.why(archs="9.0")["variant n-2 of //p:b is new"]["CudaPtx"] == 1


@pytest.mark.full
def test_a_change_is_traced_past_builds_that_failed_or_left_it_out(project):
    project.write({"a.h": "#error no"})
    assert set(project.why(fails=True)) == {"header p/a.h changed"}
    assert "base build failed in these too, and failures are not cached" in project.why(fails=True)
    project.write({"a.h": "#define A 3"})
    assert set(project.why(target="a")) == {"header p/a.h changed"}
    assert project.why()["header p/a.h changed"]["CudaWheel"] == 2


def test_a_saved_base_shows_a_lost_entry(project, cubinet, tmp_path):
    cubinet("report", "--output", tmp_path / "base.json")
    base = ("--base", tmp_path / "base.json")
    project.write({"a.h": "#define A 4"})
    project.build()
    project.write({"a.h": "#define A 1"})
    causes = project.why(f"--disk_cache={tmp_path / 'empty'}", base=base)
    assert set(causes) == {"cache entry was evicted or never uploaded; its key is the same"}


@pytest.mark.full
def test_a_module_is_traced_through_its_stub_fatbin_and_link(inside, package, cubinet):
    project = Project(inside, package, cubinet)
    project.write(
        {
            "BUILD.bazel": """
                cuda_module(name = "m", srcs = ["m.cu"], binding = "c")
                kernel_wheels(name = "wheels", package = "why", version = "1", kernels = [":m"])
            """,
            "m.cu": 'extern "C" void f() {}\n__global__ void k(int* x) { *x = 1; }',
        }
    )
    assert "target //p:m is new" in project.why()
    causes = project.why(archs="8.0;9.0")
    assert set(causes) == {"gencode sm_90 is new"}
    assert {"CudaFatbin", "CudaLink", "CudaWheel"} < set(causes["gencode sm_90 is new"])
    project.write({"m.cu": 'extern "C" void f() {}\n__global__ void other(int* x) { *x = 1; }'})
    assert set(project.why(archs="8.0;9.0")) == {"source p/m.cu changed"}


def test_an_output_that_varies_by_itself_is_named(inside, package, cubinet, tmp_path):
    project = Project(inside, package, cubinet)
    rules = """
        genrule(name = "now", outs = ["now.txt"], cmd = "date +%N > $@", tags = ["no-cache"])
        genrule(name = "wheels", srcs = ["now.txt"], outs = ["copy.txt"], cmd = "cp $< $@")
    """
    project.write({"BUILD.bazel": rules})
    project.build()
    (inside.bin / package / "now.txt").unlink()
    assert project.why() == {
        "target //p:now may not be cached": {"Genrule": 1},
        "output p/now.txt differs, though its inputs are the same": {"Genrule": 1},
    }
    assert set(project.why("-c", "opt")) == {"configuration k8-opt replaced k8-fastbuild"}


@pytest.mark.full
def test_another_toolkit_is_one_cause(project):
    causes = project.why("--cuda_version=12.8")
    assert [cause.split()[:2] for cause in causes] == [["toolchain", "cuda-12.8"]]


def test_a_change_to_the_driver_or_a_toolchain_is_named(project, cubinet, tmp_path):
    # So that the action that packs the steps is in the record.
    project.workspace.bazel("clean")
    project.build()
    project.write({"a.h": "#define A 5"})
    project.build()
    record = cubinet("report", "--format=json").json
    # As if the base had run with other versions of these.
    graph = record["record"]["graph"]
    outputs = [Action(*row).outputs for row in graph["actions"].values()]
    for files in [*(files for files, _ in graph["sets"].values()), *outputs]:
        for path in files:
            if path.endswith(("compile/device.py", "compile_steps.zip", "gcc-13/files/")):
                files[path] = "older"
    (tmp_path / "base.json").write_text(json.dumps(record))
    out = cubinet("why", "--base", tmp_path / "base.json").out
    assert "cubinet its own build steps: vendors/cuda/compile/device.py changed" in out
    assert "toolchain gcc-13: changed" in out
