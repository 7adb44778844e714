"""Library wheels with real sources, and a toolchain that looks installed."""

import os
import shlex
import shutil
import textwrap

from cubinet.core import keys, manifest
from cubinet.core.manifest import Kernel
from cubinet.core.recipe import Recipe, Unit
from cubinet.provision import parts
from loader.wheels import Wheels, sha256, write

EVERY_TARGET = ["50..", "90a..", "100f.."]

# C++ with no header compiles in a fraction of the time that CUDA takes.
PLAIN = 'extern "C" int value() { return 7; }'
NUMBERED = """
    #include <cubinet/params.h>
    static_assert(cubinet::params::n != 13, "unlucky number");
    extern "C" int value() { return cubinet::params::n; }
"""
KERNEL = 'extern "C" __global__ void fill(int* x) { *x = __CUDA_ARCH__; }'


class Sources(Wheels):
    def source(self, text=PLAIN, name="k", binding="c", params=(), files=(), cuda=False, **unit):
        """Declares a kernel of one source. Declaring it again stands for a new release."""
        path = f"{name}.cu" if cuda or not binding else f"{name}.cc"
        # A process never unloads a module, so each library needs keys of its own.
        contents = {path: f"{textwrap.dedent(text)}\n// {self.package}\n", **dict(files)}
        digests = {at: sha256(data.encode()) for at, data in contents.items()}
        for at, data in contents.items():
            write(self.folder / manifest.SOURCES / digests[at], data.encode())
        fields = {"supports": EVERY_TARGET, "parametric": True, "quote_includes": ["."], **unit}
        of_link = ("linkopts", "libraries", "requires")
        link = {field: fields.pop(field) for field in of_link if field in fields}
        language = "cu" if path.endswith(".cu") else "c++"
        unit = Unit(f":{name}", path, language=language, binding=binding, files=digests, **fields)
        recipe = Recipe([unit], binding, **link)
        write(self.folder / manifest.RECIPES / f"{name}.json", recipe.dumps().encode())
        self.kernels[name] = Kernel(name, binding, recipe.key, dict(params), fields["supports"])
        self.write_index()
        return {at: self.folder / manifest.SOURCES / digest for at, digest in digests.items()}

    def tree(self, files):
        """Ships a vendored tree, and returns its digest."""
        digest = keys.digest_value({name: sha256(text.encode()) for name, text in files.items()})
        for name, text in files.items():
            write(self.folder / manifest.TREES / digest / name, text.encode())
        return digest


class Installed:
    """Its g++ logs each call, and holds each compile back while `gate` exists."""

    def __init__(self, root):
        self.cuda, self.cxx = root / "cuda", root / "gcc/bin/g++"
        self.log, self.gate = root / "calls", root / "gate"
        shutil.copytree(parts.builtin("cuda-13.0")[0], self.cuda, copy_function=os.symlink)
        self.append("bin/nvcc", b"")
        folder, lock = parts.builtin("gcc-13")
        log, gate, real = (shlex.quote(str(p)) for p in (self.log, self.gate, folder))
        script = f"""\
            #!/bin/sh
            echo "$$ $*" >> {log}
            case " $* " in *" -c "*) while [ -e {gate} ]; do sleep 0.05; done ;; esac
            exec {real}/{lock.facts["cxx"]} "$@"
        """
        write(self.cxx, textwrap.dedent(script).encode()).chmod(0o755)

    def append(self, name, data):
        """Changes a file of the toolkit, which until then is a link into the locked one."""
        path = self.cuda / name
        before = path.read_bytes()
        path.unlink()
        write(path, before + data).chmod(0o755)

    def calls(self, flag=""):
        """The process id of each call of g++ with a flag."""
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [int(line.split()[0]) for line in lines if not flag or flag in line.split()]
