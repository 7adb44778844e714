"""Sources that a Python script writes."""

import shutil
import subprocess

from workspace import CHECKOUT, Workspace, jit_settings, literal, run_python

SCRIPT = """
    import pathlib, shutil, sys
    import jinja2, numbers_of
    template = jinja2.Template(pathlib.Path("gen/k.cu.in").read_text())
    for arch in sys.argv[1].split(","):
        number = numbers_of.arch(arch)
        pathlib.Path(sys.argv[2], f"k{number}.cu").write_text(template.render(n=number))
    shutil.copy2("gen/k.cu.in", sys.argv[2])
    pathlib.Path(sys.argv[2], "notes.cu").write_text("not a source")
"""
FILES = {
    "BUILD.bazel": """
        load("@cubinet//cuda_rules:defs.bzl", "cuda_generator")
        cuda_generator(
            name = "kernels",
            script = "gen/write.py",
            srcs = ["gen/k.cu.in", "lib/numbers_of.py"],
            imports = ["lib"],
            packages = ["@jinja2"],
            args = ["{archs}", "{out}"],
            keep = ["k*"],
        )
        cuda_module(name = "k", srcs = [":kernels"], deps = ["@tagged", "@packed"], binding = "c")
        kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k"])
    """,
    "gen/write.py": SCRIPT,
    "gen/k.cu.in": """
        #include <packed.h>
        #include <tagged.h>
        __global__ void k{{n}}() {}
        extern "C" int value{{n}}() { return {{n}} + tagged + packed; }
    """,
    "lib/numbers_of.py": "def arch(text): return int(text.rstrip('af').replace('.', ''))",
}
HEADERS = """
load("@cubinet//cuda_rules:defs.bzl", "cuda_library")
cuda_library(name = "%s", trees = ["include"], includes = ["include"], visibility = ["//visibility:public"])
"""  # noqa: E501


def test_a_generator_with_packages_and_headers_from_a_tag_and_an_archive(tmp_path):
    for name, value in {"tagged": 100, "packed": 1000}.items():
        (tmp_path / name / "include").mkdir(parents=True)
        (tmp_path / name / f"include/{name}.h").write_text(f"constexpr int {name} = {value};")
    git = "git init -q; git add .; git -c user.name=a -c user.email=a commit -qm a; git tag v1"
    subprocess.run(["sh", "-ec", git], cwd=tmp_path / "tagged", check=True)
    archive = shutil.make_archive(tmp_path / "packed", "gztar", tmp_path, "packed")
    workspace = Workspace(tmp_path)
    workspace.write(FILES)
    for file in CHECKOUT.glob("examples/vllm/jinja2.*"):
        shutil.copy(file, workspace.root)
    with (workspace.root / "MODULE.bazel").open("a") as file:
        file.write(f"""
packages = use_extension("@cubinet//cuda_rules:extensions.bzl", "packages")
packages.locked(lock = "//:jinja2.json")
use_repo(packages, "jinja2")
git = use_repo_rule("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")
git(name = "tagged", remote = {literal(tmp_path / "tagged")}, tag = "v1",
    build_file_content = {literal(HEADERS % "tagged")})
http = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http(name = "packed", url = {literal(f"file://{archive}")}, strip_prefix = "packed",
     build_file_content = {literal(HEADERS % "packed")})
""")
    try:
        workspace.build("//:wheels", archs="8.0;9.0a+PTX")
        kept = sorted(path.name for path in (workspace.bin / "kernels").iterdir())
        assert kept == ["k.cu.in", "k80.cu", "k90.cu"]
        code = (
            "import cubinet; k = cubinet.Library('lib').load('k'); print(k.value80(), k.value90())"
        )
        for wheels in (["library", "jit_cache"], ["library"]):
            site = workspace.install("", tmp_path / "site", wheels)
            assert run_python(code, site, **jit_settings(tmp_path, "8.0")) == "1180 1190"
    finally:
        workspace.close()


def test_bad_generators(workspace, package):
    cases = {
        ("", "import jinja2"): "failed with status 1. If it lacks a file or a module",
        ("", "open('a.cu', 'w')"): "wrote no file into ./gen/. Set `writes_to`",
        ("imports = ['lib']", ""): "`imports` has lib, in which no file",
        ("args = ['{out}'], writes_to = 'a'", ""): "for one without {out}",
    }

    def files(attributes, script):
        rules = 'load("@cubinet//cuda_rules:defs.bzl", "cuda_generator")\n'
        rules += f"cuda_generator(name = 'g', script = 'gen/g.py', {attributes})"
        return {"BUILD.bazel": rules, "gen/g.py": script}

    workspace.refuses(package, ((files(*case), words) for case, words in cases.items()))
