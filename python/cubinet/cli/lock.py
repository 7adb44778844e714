"""`cubinet lock`."""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

from cubinet import vendors
from cubinet.bazel import workspaces
from cubinet.core.errors import InputError
from cubinet.provision import compiler_locks, package_locks, solve, starlark
from cubinet.provision.lockfile import Lock

_EXAMPLES = (
    "cuda 13.1; gcc 14; torch 2.13.0; pypi nvidia-nccl-cu13==2.28.9; python jinja2; "
    "conda nccl=2.29 cuda-version=13.0; sdist vllm==0.36.0; update locks/cuda-13.1.json"
)


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", type=str.lower, choices=[*vendors.NAMES, *_KINDS, "update"])
    parser.add_argument(
        "specs", nargs="+", metavar="WHAT", help=f"a version, packages or locks, as in: {_EXAMPLES}"
    )
    parser.add_argument("--aarch64", action="store_true", help="also lock it for cross builds")
    parser.add_argument(
        "--folder", type=Path, help="where to write (default: `locks` in the project)"
    )
    parser.add_argument("--force", action="store_true", help="replace files that are there")
    parser.add_argument("--name", help="the name of a package's repository and target")
    parser.add_argument(
        "--requires",
        metavar="NAME",
        help="the PyPI package that has the first package's libraries at run time",
    )


def run(args: argparse.Namespace) -> int:
    if args.kind == "update":
        if args.aarch64 or args.folder or args.name or args.requires:
            raise InputError("`update` takes only the paths of locks")
        for path in map(Path, args.specs):
            solve.pin(Lock.read(path)).write(path)
        return 0
    if not (root := workspaces.current()) or not (root / "MODULE.bazel").exists():
        raise InputError("there is no MODULE.bazel here or above; run this inside your project")
    folder = (args.folder or root / "locks").resolve()
    if not folder.is_relative_to(root):
        raise InputError(f"--folder must lie in {root}, where Bazel can read it")
    package = "/".join(folder.relative_to(root).parts)
    files, lines, usage = _KINDS.get(args.kind, _toolchain)(args, folder, package)
    if not any((folder / name).exists() for name in ("BUILD", "BUILD.bazel")):
        files["BUILD.bazel"] = ""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    # Only the lines for MODULE.bazel go to standard output, so that `>> MODULE.bazel` adds them.
    module = "".join(
        (root / "MODULE.bazel").read_text("utf-8", "replace").replace("'", '"').split()
    )
    # A lock may be named in a call with further attributes.
    marks = (re.sub(r"^packages.locked\((.*?)\).*", r"\1", "".join(text.split())) for text in lines)
    missing = [text for text, mark in zip(lines, marks, strict=True) if mark not in module]
    advice = "Add the lines below to MODULE.bazel, and" if missing else "Now"
    print(f"Wrote {', '.join(files)} in {folder}.\n{advice} {usage}", file=sys.stderr)
    if missing:
        print("", *missing, sep="\n")
    return 0


_Result = tuple[dict[str, str], list[str], str]


def _toolchain(args: argparse.Namespace, folder: Path, package: str) -> _Result:
    if args.name or args.requires:
        raise InputError("--name and --requires go with packages only")
    text = " ".join(args.specs).strip().lower()
    if args.kind == "gcc":
        match = re.fullmatch(r"(?:gcc-?)?(\d\d?(?:\.\d)?)", text, re.ASCII)
        version = match[1] if match else ""
    else:
        version = vendors.commands(args.kind).lock_version(text)
    if not version:
        raise InputError(f"{text!r} is no version; write `cuda 13.1`, `gcc 14` or `gcc 14.3`")
    names = [f"{cpu}{args.kind}-{version}.json" for cpu in ["", "aarch64-"][: 1 + args.aarch64]]
    _refuse_existing(args, folder, names)
    if args.kind == "gcc":
        cpus = ["x86_64", "aarch64"][: len(names)]
        locks = [compiler_locks.gcc(version, cpu).dumps() for cpu in cpus]
        flag = f"--cuda_host_compiler=gcc-{version}"
    else:
        locks = vendors.commands(args.kind).lock(version, args.aarch64)
        flag = f"--{args.kind}_version={version}"
    lines = [starlark.toolchain_lines(package, name) for name in names]
    files = dict(zip(names, locks, strict=True))
    return files, [starlark.use_extension("toolchains"), *lines], f"build with {flag}"


def _package(args: argparse.Namespace, folder: Path, package: str) -> _Result:
    first, *_ = map(package_locks.name_of, args.specs)
    runtime = args.requires and package_locks.name_of(args.requires)
    name = _repository(args, first)
    names = [name, f"{name}_aarch64"][: 1 + args.aarch64]
    _refuse_existing(args, folder, [n + end for n in names for end in (".json", ".BUILD.bazel")])
    survey = package_locks.from_pypi if args.kind == "pypi" else package_locks.from_conda
    native = survey(args.specs, "x86_64")
    # The loader can check the version of a Python distribution, but not that of a conda package.
    versions = native.versions if args.kind == "pypi" and native.libraries else {}
    if runtime:
        versions = {runtime: next(iter(native.versions.values()))}
    requires = {key: ".".join(version.split(".")[:2]) for key, version in versions.items()}
    cross = args.aarch64 and bool(native.libraries)
    files = {
        f"{name}.json": native.lock.dumps(),
        f"{name}.BUILD.bazel": starlark.build_file(name, native, requires, cross),
    }
    if cross:
        same = [f"{key}=={version}" for key, version in native.versions.items()]
        files[f"{name}_aarch64.json"] = survey(same, "aarch64").lock.dumps()
        files[f"{name}_aarch64.BUILD.bazel"] = starlark.CROSS_BUILD_FILE
    lines = [starlark.package_lines(package, each) for each in names[: 1 + cross]]
    return files, [starlark.use_extension("packages"), *lines], f'put "@{name}" in `deps`'


def _torch(args: argparse.Namespace, folder: Path, package: str) -> _Result:
    if not (match := re.fullmatch(r"(?:torch[-= ]*)?v?(\d+\.\d+[\w.+]*)", _only_spec(args))):
        raise InputError(f"{args.specs[0]!r} is no version; write `torch 2.13.0`")
    name, lines = _plain(args, folder, package, f"torch_{match[1]}")
    files = {f"{name}.json": package_locks.of_torch(match[1]).dumps()}
    return files, lines, f'set `aten = "@{name}"`'


def _python(args: argparse.Namespace, folder: Path, package: str) -> _Result:
    first, *_ = map(package_locks.name_of, args.specs)
    name, lines = _plain(args, folder, package, first)
    files = _with_build_file(name, package_locks.of_python(args.specs))
    return files, lines, f'put "@{name}" in the `packages` of a generator'


def _sdist(args: argparse.Namespace, folder: Path, package: str) -> _Result:
    spec = _only_spec(args)
    name, lines = _plain(args, folder, package, package_locks.name_of(spec))
    files = _with_build_file(name, package_locks.of_sdist(spec))
    return files, lines, f"declare its targets in {name}.BUILD.bazel"


_KINDS = {
    "gcc": _toolchain,
    "pypi": _package,
    "conda": _package,
    "torch": _torch,
    "python": _python,
    "sdist": _sdist,
}


def _only_spec(args: argparse.Namespace) -> str:
    if len(args.specs) > 1:
        raise InputError(f"`{args.kind}` locks one at a time; run it for each")
    return str(args.specs[0]).strip()


def _plain(
    args: argparse.Namespace, folder: Path, package: str, default: str
) -> tuple[str, list[str]]:
    """For a package with no library to link: its repository, and the lines that declare it."""
    if args.aarch64 or args.requires:
        raise InputError(f"`{args.kind}` takes neither --aarch64 nor --requires")
    name = _repository(args, default)
    _refuse_existing(args, folder, [f"{name}.json", f"{name}.BUILD.bazel"])
    return name, [starlark.use_extension("packages"), starlark.package_lines(package, name)]


def _with_build_file(name: str, lock: Lock) -> dict[str, str]:
    return {f"{name}.json": lock.dumps(), f"{name}.BUILD.bazel": starlark.folder_build_file(name)}


def _repository(args: argparse.Namespace, default: str) -> str:
    name: str = (args.name or re.sub(r"\W", "_", default)).strip()
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise InputError(f"{name!r} cannot name a repository; pass a --name such as nccl")
    return name


def _refuse_existing(args: argparse.Namespace, folder: Path, names: list[str]) -> None:
    for name in names:
        if (folder / name).exists() and not args.force:
            raise InputError(f"{folder / name} is there already; pass --force to replace it")
