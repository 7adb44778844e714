"""A user's project, on a machine whose installed compilers are those of the locks."""

import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections import Counter
from pathlib import Path

from elftools.elf.elffile import ELFFile

from cubinet.provision import parts
from cubinet.provision.lockfile import builtin_locks
from sass import _stable, sass

CUBINET = shlex.join([sys.executable, "-m", "cubinet"])


def toolkit():
    return parts.builtin("cuda-13.0")[0]


@functools.cache
def gxx():
    """The locked gcc, with its driver for C, and with what CMake needs to link a program."""
    lock = json.loads(builtin_locks()["gcc-13"].read_text())
    system = "x86_64-conda-linux-gnu/sysroot/usr"
    lock["keep"] += ["bin/x86_64-conda-linux-gnu-gcc", f"{system}/lib64/*crt1.o"]
    lock["move"][f"{system}/lib64/Scrt"] = f"{system}/lib/Scrt"
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "installed-gcc.json")).write_text(json.dumps(lock))
        return parts.install(file) / lock["facts"]["cxx"]


def gcc():
    return gxx().with_name(gxx().name.replace("g++", "gcc"))


class Project:
    def __init__(self, root, store):
        self.root, self.store = root, store
        root.mkdir(parents=True, exist_ok=True)
        folders = [os.path.dirname(sys.executable), toolkit() / "bin", gxx().parent, os.defpath]
        self.env = os.environ | {
            "CUBINET_CACHE_DIR": str(store),
            "CUDA_HOME": str(toolkit()),
            "CXX": gxx().name,
            "NVCC_CCBIN": gcc().name,
            "PATH": os.pathsep.join(map(str, folders)),
        }

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            text = textwrap.dedent(text).lstrip("\n")
            text = text.replace("@CXX@", gxx().name).replace("@CC@", gcc().name)
            (self.root / name).write_text(text)
        return self

    def copy(self, root):
        return Project(Path(shutil.copytree(self.root, root, symlinks=True)), self.store)

    def run(self, line, status=0, **variables):
        done = subprocess.run(
            line,
            shell=True,
            cwd=self.root,
            env=self.env | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == status, done.stdout + self.log()
        return done.stdout

    def wrap(self, line, taken=None, status=0, **variables):
        """With `taken`, that many compiles must have been taken, and none left."""
        said = self.run(f"{CUBINET} wrap -- {line}", status, **variables)
        assert taken is None or re.search(rf"took {taken} of {taken} comp", said), said + self.log()
        return said

    def log(self):
        return "".join(path.read_text() for path in self.store.glob("wrap/*/bazel.log"))

    def misses(self):
        """The compiles that the last wrapped build ran, by step and gencode."""
        report = json.loads(self.run(f"{CUBINET} report --format json"))
        ran = (row for row in report["compiles"] if row["outcome"] == "ran")
        return Counter((row["step"], row["gencode"]) for row in ran)

    def files(self):
        return {str(path.relative_to(self.root)) for path in self.root.rglob("*")}

    def call(self, library, function):
        code = f"import ctypes; print(ctypes.CDLL('./{library}').{function}())"
        return int(self.run(shlex.join([sys.executable, "-c", code])))


def stop_servers(store):
    for workspace in store.glob("wrap/[0-9]*"):
        user = Project(workspace, store)
        subprocess.run(f"{CUBINET} bazel shutdown", shell=True, cwd=workspace, env=user.env)


def outline(library, code=sass):
    """What must equal the unwrapped build's: the SASS, the exports and the needed libraries."""
    with open(library, "rb") as file:
        elf = ELFFile(file)
        symbols = elf.get_section_by_name(".dynsym").iter_symbols()
        # These namespaces hold a hash of the source's path, under nvcc too.
        exports = {
            _stable(s.name) if re.search("_GLOBAL__N_|_INTERNAL_", s.name) else s.name
            for s in symbols
            if s["st_shndx"] != "SHN_UNDEF" and not re.match("__(fatbinwrap|cudaRegisterL)", s.name)
        }
        needed = [tag.needed for tag in elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")]
        has_images = bool(elf.get_section_by_name(".nv_fatbin"))
    return {"sass": code(library) if has_images else {}, "exports": exports, "needed": needed}
