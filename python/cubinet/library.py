"""A kernel library, as its Python code sees it."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from cubinet import settings
from cubinet.core.errors import EntryError, InputError, NoArtifactError
from cubinet.loader import entry, fit, sites
from cubinet.loader.catalog import Catalog
from cubinet.loader.host import Host
from cubinet.loader.params import declared
from cubinet.loader.search import Found, Search

if TYPE_CHECKING:
    from pathlib import Path

    from cubinet.core.manifest import Kernel
    from cubinet.jit.prebuild import Prebuilt, Selection


class Library:
    """The kernels and files of one package that `kernel_wheels` made.

    Creating it reads no file and does not touch the GPU, so it can be a module's global.
    """

    def __init__(self, package: str) -> None:
        self.package = package
        self._loaded: dict[tuple[object, ...], Any] = {}
        self._mixed = False

    def __repr__(self) -> str:
        return f"Library({self.package!r})"

    def load(self, name: str, /, **params: object) -> Any:
        """A variant's module, verified, for the current GPU. Cheap enough to call at each use.

        It is a `torch.ops` namespace, an extension module, a tvm-ffi module or a `ctypes.CDLL`.
        """
        # The function is absent until the program has imported torch.
        is_traced = getattr(sys.modules.get("torch.compiler"), "is_dynamo_compiling", None)
        if is_traced is not None and is_traced():
            from cubinet.loader import dynamo

            return dynamo.load(self, name, params)
        values = params.values()
        # The types are there because True, 1 and 1.0 are equal.
        call = (
            self._mixed and self._host.current_device(),
            name,
            *params,
            *values,
            *map(type, values),
        )
        try:
            return self._loaded[call]
        except (KeyError, TypeError):
            pass
        kernel = self._kernel(name, module=True)
        if kernel.import_name:
            module = self._import(kernel, params)
        else:
            module = self._load(self._search(kernel, params, self._host))
            self._mixed = self._host.mixed
        call = (self._mixed and self._host.current_device(), *call[1:])
        self._loaded[call] = module
        return module

    def cubin(self, name: str, /, **params: object) -> Path:
        """The cubin, or else the PTX, of a `cuda_cubins` variant for the current GPU, verified."""
        from pathlib import Path

        search = self._search(self._kernel(name, module=False), params, self._host)
        if not search.request.devices:
            raise NoArtifactError(
                f"no GPU is visible, so no cubin of {name} can be chosen; "
                "set CUBINET_DEVICE_ARCH to a compute capability such as 9.0"
            )
        return Path(next(self._candidates(search)).path)

    def artifact(self, name: str) -> Path:
        """A header or other plain file that the library lists, verified."""
        from cubinet.loader import files

        return files.locate(name, self._catalog.file(name).sha256, [self._catalog])

    def prebuild(self, /, *kernels: Selection, **params: object) -> Prebuilt:
        """Compiles, side by side, those of some variants that could not be loaded yet.

        A kernel is a name, or a name with parameters of its own; none stands for all. A parameter
        is a value or a list of them, and takes every value if it is left out.
        """
        from cubinet.jit.prebuild import prebuild, select

        result = prebuild(select(self._catalog, kernels, params), self._host)
        result.check()
        return result

    @cached_property
    def _catalog(self) -> Catalog:
        return Catalog(self.package)

    @cached_property
    def _host(self) -> Host:
        return Host.detect()

    def _kernel(self, name: str, *, module: bool) -> Kernel:
        if sites.is_editable(self.package):
            self._catalog = Catalog(self.package)
        kernel = self._catalog.kernel(name)
        if module != bool(kernel.binding):
            kind, method = ("bare cubins", "cubin") if module else ("a module", "load")
            raise InputError(f"{name} is built as {kind}; call Library.{method} for it")
        return kernel

    def _search(self, kernel: Kernel, params: Mapping[str, object], host: Host) -> Search:
        return Search(self._catalog, fit.Request.of(kernel, declared(kernel, params), host), host)

    def _import(self, kernel: Kernel, params: Mapping[str, object]) -> Any:
        """Loads a module without starting the GPU's driver in this process."""
        from cubinet.loader import survey

        if host := survey.whole_machine(kernel):
            search = self._search(kernel, params, host)
            resident = entry.resident(search.request)
            for found in [resident] if resident else search.local():
                with suppress(EntryError):
                    return entry.enter(found, search)
        return self._load(self._search(kernel, params, survey.visible(kernel)))

    def _load(self, search: Search) -> Any:
        request = search.request
        if resident := entry.resident(request):
            if request.devices and search.host.runtime.left_out(request.kernel, request.devices[0]):
                raise NoArtifactError(f"{request} cannot load. {search.remedy()}")
            if reason := fit.objection(resident.artifact, request.devices[:1], search.host):
                raise NoArtifactError(
                    f"{request} cannot load: this process already has its file {resident.path}, "
                    f"which {reason}. Install a wheel that covers both GPUs, and restart."
                )
            return entry.enter(resident, search)
        for found in self._candidates(search):
            try:
                return entry.enter(found, search)
            except EntryError as error:
                search.pass_over(found.origin, str(error))

    def _candidates(self, search: Search) -> Iterator[Found]:
        """Every usable file, in the order of resolution. After the last, it raises the error."""
        yield from search.local()
        from cubinet.jit import resolve

        yield from resolve.stored(search, compiling=not settings.jit_disabled())
        yield from search.remote()
        yield from resolve.compiled(search)
        raise search.error()
