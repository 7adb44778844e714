"""Imports point down, and what belongs to a vendor or a binding stays in its folder."""

import ast
import re
import sys

from cubinet import bindings, build, vendors
from cubinet.pack import standalone
from workspace import CHECKOUT

PACKAGE = CHECKOUT / "python/cubinet"
# A module may import from its own package, and from those of earlier rows. `vendors` is the
# registry, and `vendor` stands for the folders in it, which nothing else may name.
LAYERS = [
    "core",
    "settings notice child graph bindings",
    "budget cleartext vendors build plans",
    "store pack",
    "loader",
    "provision",
    "jit",
    "library bazel",
    "report",
    "launcher",
    "wrap",
    "backend vendor",
    "cli pytest_plugin",
    "__init__ __main__",
]
RANK = {name: rank for rank, row in enumerate(LAYERS) for name in row.split()}


def home(module):
    top, *rest = module.split(".")
    return "vendor" if top == "vendors" and rest and rest[0] in vendors.NAMES else top


def imports(path):
    """The modules of cubinet that a file imports when it runs, below `cubinet`."""
    pending = [ast.parse(path.read_text())]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "cubinet":
            yield from (f"{node.module}.{alias.name}"[len("cubinet.") :] for alias in node.names)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            pending += ast.iter_child_nodes(node)


def name_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts)


def test_imports_point_down():
    upward = [
        (name_of(path), imported)
        for path in PACKAGE.rglob("*.py")
        for imported in imports(path)
        if (own := home(name_of(path))) != (other := home(imported))
        and (RANK[other] >= RANK[own] or other == "vendor")
    ]
    assert upward == []


def test_a_standalone_library_has_all_that_its_loader_imports():
    files = {path for pattern in standalone.FILES for path in PACKAGE.glob(pattern)}
    files -= {path for pattern in standalone.LEFT_OUT for path in PACKAGE.glob(pattern)}
    modules = {name_of(path).removesuffix(".__init__"): path for path in PACKAGE.rglob("*.py")}
    for path in (path for path in files if path.suffix == ".py"):
        assert not re.search(r"^\s*import cubinet", path.read_text(), re.MULTILINE), path
        for name in imports(path):
            assert (modules.get(name) or modules[name.rpartition(".")[0]]) in files, (path, name)
    assert (PACKAGE / "LICENSE.txt").read_text() == (PACKAGE.parents[1] / "LICENSE").read_text()


def test_the_steps_import_only_the_files_that_their_keys_cover():
    files = {path for pattern in build.FILES for path in PACKAGE.glob(pattern)}
    covered = {name_of(path).removesuffix(".__init__") for path in files}
    for path in (path for path in files if path.suffix == ".py"):
        for imported in imports(path):
            whole = (PACKAGE / imported.replace(".", "/")).with_suffix(".py").exists()
            assert imported in covered or (not whole and imported.rpartition(".")[0] in covered), (
                path
            )
        tree = ast.parse(path.read_text())
        plain = [a.name for n in ast.walk(tree) if isinstance(n, ast.Import) for a in n.names]
        assert {name.split(".")[0] for name in plain} <= sys.stdlib_module_names, path


def sources(*outside):
    found = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.bzl"), *CHECKOUT.glob("cuda_rules/**/*.bzl")]
    return [path for path in found if not any(map(path.is_relative_to, outside))]


def test_only_cudas_folder_names_its_tools_and_gencodes():
    names = re.compile(r"nvcc|cicc|ptxas|cudafe|fatbinary|nvlink|\bsm_|\bcompute_\w", re.IGNORECASE)
    found = [
        f"{path}: {line}"
        for path in sources(PACKAGE / "vendors/cuda")
        for line in path.read_text().splitlines()
        if names.search(line)
    ]
    assert found == []


def test_only_a_bindings_folder_branches_on_it():
    name = "|".join(bindings.NAMES)
    branch = re.compile(rf"""binding\w* (==|!=|in|not in) [(\[]?["']({name})["']""")
    assert [path for path in sources(PACKAGE / "bindings") if branch.search(path.read_text())] == []


def test_every_folder_is_registered():
    def folders(parent):
        return {path.parent.name for path in PACKAGE.glob(f"{parent}/*/__init__.py")}

    assert folders("vendors") == set(vendors.NAMES)
    assert folders("bindings") == {*bindings.NAMES, "aten", "importable"}
