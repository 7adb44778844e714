"""Lays out a library and its providers as pip would install their wheels."""

import hashlib
import os
import shutil
import uuid
from pathlib import Path

from cubinet.core import keys, manifest
from cubinet.core.manifest import Artifact, File, Kernel
from cubinet.core.recipe import Recipe, Unit
from loader import modules


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def flip(path):
    path = Path(path)
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.chmod(0o644)
    path.write_bytes(data)


def truncate(path):
    os.chmod(path, 0o644)
    os.truncate(path, os.path.getsize(path) // 2)


class Wheels:
    """One library. Its name and its keys are unique, since a process never unloads a module."""

    def __init__(self, root):
        self.root = root
        self.package = f"lib{uuid.uuid4().hex[:8]}"
        self.header = {"package": self.package, "version": "1.0"}
        self.kernels, self.files, self.providers = {}, [], {}
        self.folder = write(root / self.package / "__init__.py", b"").parent
        self._register(self.package, manifest.LIBRARY_GROUP)
        self.write_index()

    def kernel(self, name="k", binding="c", supports=("80", "86", "89", "90", "90a"), **params):
        """Declares a kernel. Declaring it again stands for an edit to its source."""
        source = uuid.uuid4().bytes
        write(self.folder / manifest.SOURCES / sha256(source), source)
        unit = Unit(f":{name}", "k.cu", list(supports), files={"k.cu": sha256(source)})
        recipe = Recipe([unit], binding)
        write(self.folder / manifest.RECIPES / f"{name}.json", recipe.dumps().encode())
        self.kernels[name] = Kernel(name, binding, recipe.key, params, list(supports))
        self.write_index()

    def build(self, value=1, gencodes="sm_80", *, name="k", params=(), wheel=None, **fields):
        """Adds a module that gives `value`, or a cubin that holds it. Returns the file."""
        kernel = self.kernels[name]
        wheel = wheel or ("jit_cache" if kernel.binding else "cubin")
        key = keys.variant_key(kernel.recipe, dict(params))
        relative = f"{name}/{key[:8]}.{value}.{'so' if kernel.binding else 'cubin'}"
        path = write(self.provider(wheel) / relative, f"{value}".encode())
        if kernel.binding:
            modules.module(kernel.binding, keys.namespace(key), value, path)
        fields = {"cuda": "13.0", **fields, "key": key, "kernel": name, "params": dict(params)}
        return self.record(
            wheel, relative, binding=kernel.binding, gencodes=gencodes.split(), **fields
        )

    def file(self, name, data, *, wheel="cubin", url=""):
        """Lists a plain file, and puts it into `wheel` if there is one."""
        self.files.append(File(name, sha256(data), url))
        self.write_index()
        if wheel:
            write(self.provider(wheel) / name, data)
            return self.record(wheel, name)

    def record(self, wheel, relative, **fields):
        path = self.provider(wheel) / relative
        artifact = Artifact(relative, keys.digest_file(path), path.stat().st_size, **fields)
        self.providers[wheel].append(artifact)
        self.write_manifest(wheel)
        return path

    def provider(self, wheel):
        name = f"{self.package}_{wheel}"
        if wheel not in self.providers:
            self.providers[wheel] = []
            self._register(name, manifest.PROVIDER_GROUP)
            write(self.root / name / "__init__.py", b"raise AssertionError('imported')")
        return self.root / name

    def write_manifest(self, wheel, **header):
        header = {**self.header, "provider": f"{self.package}_{wheel}", **header}
        data = manifest.dumps(header, self.providers[wheel])
        return write(self.provider(wheel) / manifest.MANIFEST, data)

    def write_index(self, **header):
        self.header |= header
        data = manifest.dumps(self.header, [*self.kernels.values(), *self.files])
        write(self.folder / manifest.INDEX, data)

    def move_to_mirror(self, mirror):
        """Publishes every provider, pins their manifests, and uninstalls them."""
        pins = []
        for wheel, artifacts in self.providers.items():
            folder = self.provider(wheel)
            for artifact in artifacts:
                mirror.add((folder / artifact.path).read_bytes())
            pins.append(mirror.add((folder / manifest.MANIFEST).read_bytes()))
            shutil.rmtree(folder)
            shutil.rmtree(f"{folder}-1.0.dist-info")
        self.providers = {}
        self.write_index(mirrors=[mirror.url], manifests=pins)

    def _register(self, name, group):
        text = f"[console_scripts]\na = b:c\n\n[{group}]\n{self.package} = {name}\n"
        write(self.root / f"{name}-1.0.dist-info" / "entry_points.txt", text.encode())
