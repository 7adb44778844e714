"""`python -m cubinet.bazel.starlark FOLDER` writes the portable modules as Starlark.

Bazel and the JIT so share one statement of the graph. `cubinet.graph.plans` becomes
`graph.plans.bzl`, which also exports all its public names as the struct `MODULE`. A portable module
may use these things beyond Starlark: annotations, imports from other portable modules, named tuples
without methods, f-strings, generator expressions, `dict.fromkeys`, `is`, and `raise`.

It prints the files that it read, one a line.
"""

from __future__ import annotations

import ast
import sys
from pathlib import Path

from cubinet import bindings, build
from cubinet.bindings import importable, torch
from cubinet.pack import standalone

_PACKAGE = Path(__file__).parents[1]
_PORTABLE = [
    "graph/[!_]*.py",
    "core/versions.py",
    "core/wheel_names.py",
    "vendors/*/graph/pipeline.py",
]


class _Translator(ast.NodeTransformer):
    def __init__(self) -> None:
        self.imported: list[str] = []

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        package, _, module = (node.module or "").partition(".")
        loads = []
        for alias in node.names if package == "cubinet" and module != "core.errors" else ():
            whole = _path(f"{module}.{alias.name}").exists()
            source, symbol = (f"{module}.{alias.name}", "MODULE") if whole else (module, alias.name)
            self.imported.append(source)
            loads.append(f'load(":{source}.bzl", {alias.asname or alias.name} = "{symbol}")')
        return ast.parse("\n".join(loads)).body

    def visit_If(self, node: ast.If) -> ast.AST | None:
        typing_only = isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING"
        return None if typing_only else self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> list[ast.stmt]:
        fields = {ast.unparse(f.target): f.value for f in node.body if isinstance(f, ast.AnnAssign)}
        taken = (
            f"{name}={ast.unparse(value)}" if value else name for name, value in fields.items()
        )
        given = ", ".join(f"{name}={name}" for name in fields)
        return ast.parse(f"def {node.name}({', '.join(taken)}): return struct({given})").body

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        assert node.value
        return ast.Assign([node.target], self.visit(node.value), lineno=node.lineno)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        assert isinstance(node.exc, ast.Call)
        return ast.Expr(ast.Call(ast.Name("fail"), list(map(self.visit, node.exc.args)), []))

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        template, values = "", []
        for piece in node.values:
            if isinstance(piece, ast.FormattedValue):
                assert not piece.format_spec
                template += "%r" if piece.conversion == ord("r") else "%s"
                values.append(self.visit(piece.value))
            else:
                template += ast.literal_eval(piece).replace("%", "%%")
        return ast.BinOp(ast.Constant(template), ast.Mod(), ast.Tuple(values))

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        return self.generic_visit(ast.ListComp(node.elt, node.generators))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) != "dict.fromkeys":
            return self.generic_visit(node)
        (keys,) = node.args
        return ast.parse(
            f"{{key: None for key in {ast.unparse(self.visit(keys))}}}", mode="eval"
        ).body

    def visit_Is(self, _: ast.Is) -> ast.AST:
        return ast.Eq()

    def visit_IsNot(self, _: ast.IsNot) -> ast.AST:
        return ast.NotEq()


def translate(source: str) -> tuple[str, list[str]]:
    """The Starlark, and the modules that it loads."""
    translator = _Translator()
    tree = translator.visit(ast.parse(source))
    names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    assigned = (node.targets[0] for node in tree.body if isinstance(node, ast.Assign))
    names += [node.id for at in assigned for node in ast.walk(at) if isinstance(node, ast.Name)]
    public = ", ".join(f"{name} = {name}" for name in names if name[0] != "_")
    text = ast.unparse(tree).replace(r"\x0b", r"\v").replace(r"\x0c", r"\f")
    return f"{text}\n\nMODULE = struct({public})\n", translator.imported


def _path(module: str) -> Path:
    return _PACKAGE / f"{module.replace('.', '/')}.py"


def _constants() -> dict[str, object]:
    """What the rules need of the modules that are not portable."""
    table = {}
    for name in bindings.NAMES:
        binding = bindings.get(name)
        parts = [own.part for own in binding.headers]
        table[name] = {"parts": parts, "per_python": binding.per_python, "aten": binding.takes_aten}
        table[name]["stable_abi"] = binding.takes_stable_abi
    return {
        "BINDINGS": table,
        "LATEST_TORCH_LOCK": torch.LATEST_LOCK,
        "LOADER_FILES": standalone.FILES,
        "LOADER_LEAVES_OUT": standalone.LEFT_OUT,
        "OLDEST_PYTHON": importable.OLDEST_PYTHON,
        "STABLE_ABIS": list(torch.RELEASES),
        "STEP_FILES": build.FILES,
    }


def main(folder: Path) -> None:
    paths = (path.relative_to(_PACKAGE) for pattern in _PORTABLE for path in _PACKAGE.glob(pattern))
    modules = [".".join(path.with_suffix("").parts) for path in paths]
    for module in modules:
        text, imported = translate(_path(module).read_text("utf-8"))
        (folder / f"{module}.bzl").write_text(text, "utf-8")
        modules += dict.fromkeys(other for other in imported if other not in modules)
    lines = (f"{name} = {value!r}\n" for name, value in _constants().items())
    (folder / "constants.bzl").write_text("".join(lines))
    loaded = [each.__file__ for name, each in sys.modules.items() if name.startswith("cubinet.")]
    print(__file__, *loaded, *map(_path, modules), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
