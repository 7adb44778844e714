"""`specs.py OUTPUT` lists FlashInfer's default AOT modules as JSON, for one architecture.

FlashInfer reads its architectures when it is imported, so each takes a process of its own.
"""

from __future__ import annotations

import functools
import inspect
import json
import os
import re
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import isolation

_ONE_SPEC = re.compile(r"_?gen_\w+_module(_\w+)?")
_MANY_SPECS = re.compile(r"_?(gen_\w+_(modules|specs)|aot_specs)")


@dataclass(frozen=True)
class Failure:
    """Takes the place of a spec in FlashInfer's list. It is named after the call that failed."""

    name: str
    cause: str


class _Survivor:
    """Wraps generators. A spec that is being made from another must see that one's error."""

    def __init__(self) -> None:
        self._inside = False

    def wrap(self, generate: Callable[..., Any], many: bool) -> Callable[..., Any]:
        @functools.wraps(generate)
        def survive(*arguments: Any, **keywords: Any) -> Any:
            if self._inside:
                return generate(*arguments, **keywords)
            self._inside = not many
            try:
                made = generate(*arguments, **keywords)
                return list(made) if many else made
            except Exception as error:
                words = [*map(str, arguments), *(f"{k}={v}" for k, v in keywords.items())]
                failure = Failure(f"{generate.__name__}({', '.join(words)})", _cause(error))
                return [failure] if many else failure
            finally:
                self._inside = False

        return survive


def _cause(error: Exception) -> str:
    if "FLASHINFER_NO_DOWNLOAD" in str(error):
        return "its spec downloads files from NVIDIA"
    # torch.utils.cpp_extension ignores the variable unless torch was built for CUDA.
    if "CUDA_HOME environment variable is not set" in str(error):
        return "its spec needs a CUDA build of torch"
    return f"its spec failed: {type(error).__name__}: {error}"


def default_specs() -> list[Any]:
    """A JitSpec or a Failure for each module of the list."""
    from flashinfer import aot

    # gen_all_modules imports these only when it reaches them.
    from flashinfer.jit import attention, comm  # noqa: F401

    survivor = _Survivor()
    for module in [m for name, m in sys.modules.items() if name.startswith("flashinfer.")]:
        for name, value in list(vars(module).items()):
            many = bool(_MANY_SPECS.fullmatch(name))
            if (many or _ONE_SPEC.fullmatch(name)) and callable(value):
                setattr(module, name, survivor.wrap(value, many))
    config = aot.get_default_config() | {"sm_capabilities": aot.detect_sm_capabilities()}
    generate = inspect.unwrap(aot.gen_all_modules)
    return list(generate(*(config[n.rstrip("_")] for n in inspect.signature(generate).parameters)))


def _describe(spec: Any) -> dict[str, Any]:
    if isinstance(spec, Failure):
        return vars(spec)
    return {
        "name": spec.name,
        # Each command is `COMPILER -c SOURCE FLAGS -o OBJECT`.
        "sources": {
            entry["file"]: _flags(entry["command"].split(entry["file"], 1)[1].rpartition(" -o ")[0])
            for entry in spec.get_compile_commands()
        },
        "ldflags": spec.extra_ldflags or [],
        "rdc": spec.needs_device_linking,
        "embeds": spec.embedded_cubin_factory is not None,
    }


@functools.cache
def _flags(text: str) -> list[str]:
    """FlashInfer writes its folders into flags unquoted, though a user's may hold a space."""
    folders = {f"\0{number}\0": folder for number, folder in enumerate(_folders())}
    for mark, folder in folders.items():
        text = text.replace(folder, mark)
    words = shlex.split(text) if re.search(r"""["'\\]""", text) else text.split()
    return [re.sub("\0.\0", lambda mark: folders[mark[0]], word) for word in words]


@functools.cache
def _folders() -> list[str]:
    """The longest first, since one may lie within another."""
    named = [sys.prefix, *(os.environ[name] for name in ("CUDA_HOME", "HOME", "PYTHONPATH"))]
    return sorted({*named, *map(os.path.realpath, named)}, key=len, reverse=True)


def main(output: str) -> None:
    cuda = os.environ["CUDA_HOME"]
    isolation.enforce(f"{cuda}/bin/nvcc")
    specs = default_specs()

    import flashinfer
    from flashinfer.jit import cpp_ext, env

    listing = {
        "version": flashinfer.__version__,
        "cuda": str(cpp_ext.get_cuda_version()),
        "generated": str(env.FLASHINFER_GEN_SRC_DIR),
        "shared_flags": _flags(" ".join(cpp_ext.build_common_cflags(cuda))),
        "specs": list(map(_describe, specs)),
    }
    Path(output).write_text(json.dumps(listing))


if __name__ == "__main__":
    main(*sys.argv[1:])
