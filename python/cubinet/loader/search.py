"""Looks for the files of one variant, and keeps the reason for each that it passes over."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cubinet.core import wheel_names
from cubinet.core.errors import CubinetError, NoArtifactError
from cubinet.core.manifest import Artifact
from cubinet.loader import fit
from cubinet.loader.catalog import Catalog
from cubinet.loader.host import Host
from cubinet.loader.provider import Provider, damage
from cubinet.loader.reasons import PassedOver, explain


class Found(NamedTuple):
    """A file that fits, and whose bytes have just been verified."""

    artifact: Artifact
    path: str
    origin: str
    arch_srcs: dict[str, list[str]] = {}  # noqa: RUF012
    """The gencodes of each of the kernel's `arch_srcs` that it links."""


class Search:
    def __init__(self, catalog: Catalog, request: fit.Request, host: Host) -> None:
        self.catalog = catalog
        self.request = request
        self.host = host
        self.absent: list[tuple[Provider, Artifact]] = []
        """The artifacts that fit, but have no intact copy in a wheel or in the store."""
        self.incomplete: list[tuple[Provider, Artifact]] = []
        """The artifacts that run, but were built without one of the `arch_srcs` for the GPU."""
        self._passed_over = list(catalog.unreadable)
        self._lacking: list[Provider] = []
        self._seen: list[Provider] = []

    def local(self) -> Iterator[Found]:
        """The files in runfiles, installed wheels and the store, in that order. Opens no socket."""
        elsewhere: list[tuple[Provider, Artifact]] = []
        for tier in self.catalog.tiers:
            yield from self._in_wheels(self.fitting(tier), elsewhere)
        elsewhere += self.fitting(self.catalog.pinned(download=False))
        yield from self._through_store(elsewhere, download=False)

    def remote(self) -> Iterator[Found]:
        """The files that mirrors can supply. Call it only after `local` has been exhausted."""
        if self.catalog.pins or (self.absent and self.catalog.mirrors):
            wanted = self.absent + self.fitting(self.catalog.pinned(download=True))
            yield from self._through_store(self._ranked(wanted), download=True)

    def last_resort(self, *, download: bool = True) -> Iterator[Found]:
        """The incomplete modules, for when no whole one is there and none can be compiled."""
        elsewhere: list[tuple[Provider, Artifact]] = []
        yield from self._in_wheels(self._ranked(self.incomplete), elsewhere)
        yield from self._through_store(elsewhere, download=download and bool(self.catalog.mirrors))

    def fitting(
        self, providers: Iterable[Provider | PassedOver]
    ) -> list[tuple[Provider, Artifact]]:
        """The artifacts that suit the request, the best first. No provider is searched twice."""
        fitting = []
        for provider in providers:
            if isinstance(provider, PassedOver):
                self.pass_over(*provider)
            elif provider not in self._seen:
                self._seen.append(provider)
                try:
                    fitting += [(provider, artifact) for artifact in self._fitting(provider)]
                except CubinetError as error:
                    self.pass_over(str(provider), str(error))
        return self._ranked(fitting)

    def pass_over(self, candidate: str, reason: str) -> None:
        self._passed_over.append(PassedOver(candidate, reason))

    @property
    def passed_over(self) -> list[PassedOver]:
        """Every provider and file that was rejected so far."""
        lacking = [PassedOver(str(p), self._why_not(p)) for p in self._lacking]
        return list(dict.fromkeys(self._passed_over + lacking))

    def remedy(self) -> str:
        """Tells the user what to do so that this load succeeds."""
        package, kernel, devices = self.catalog.package, self.request.kernel, self.request.devices
        if reason := devices and self.host.runtime.unsupported(kernel, devices[0]):
            return reason
        version = self.catalog.version
        choices = " or ".join(f"`pip install '{name}=={version}'`" for name in self.catalog.extras)
        if choices and not self.catalog.providers:
            return f"Run {choices}."
        # A standalone library's providers have other names, and a stranger could register this one.
        kind = wheel_names.FAT if kernel.binding else wheel_names.CUBIN
        wheel = "provider" if choices else wheel_names.provider(package, kind)
        offered = f" The library's own providers come with {choices}." if choices else ""
        gpus = f" with --{kernel.vendor}_archs covering {';'.join(devices)}" if devices else ""
        install = "Remove one of the causes listed, or install" if self._passed_over else "Install"
        return f"{install} a {wheel} wheel built from {package} {version}{gpus}.{offered}"

    def error(self) -> NoArtifactError:
        problem = f"{self.catalog.package} has no usable artifact for {self.request}."
        if not self.passed_over:
            problem += " No provider wheel is installed."
        return NoArtifactError(explain(problem, self.passed_over, self.remedy()))

    def _fitting(self, provider: Provider) -> Iterator[Artifact]:
        artifacts = list(provider.listing.find(Artifact, "key", self.request.key))
        if not artifacts:
            self._lacking.append(provider)
        for artifact in artifacts:
            made_from = provider.made_from(artifact.kernel)
            if reason := (
                fit.objection(artifact, self.request.devices, self.host)
                or fit.withdrawal(artifact, self.request, self.host, made_from)
                or self._lacking_sources(provider, artifact)
            ):
                self.pass_over(_name(provider, artifact), reason)
            else:
                yield artifact

    def _lacking_sources(self, provider: Provider, artifact: Artifact) -> str | None:
        """Why the artifact is passed over, if a GPU needs one of `arch_srcs` and cannot run it."""
        images = provider.source_images(artifact.kernel)
        lacking = fit.lacking(self.request, images, artifact.cuda, self.host)
        # The host code would call a source that is linked, so such a module is no last resort.
        for source in sorted(lacking.keys() & images):
            held, gpu = ", ".join(images[source]), lacking[source]
            return f"holds {source} as {held}, which {gpu} cannot run with this driver"
        if not lacking:
            return None
        self.incomplete.append((provider, artifact))
        return f"was built without {', '.join(lacking)}, which this GPU should have"

    def _in_wheels(
        self, pairs: list[tuple[Provider, Artifact]], elsewhere: list[tuple[Provider, Artifact]]
    ) -> Iterator[Found]:
        """Yields the artifacts that are intact in a wheel, and adds the others to `elsewhere`."""
        for provider, artifact in pairs:
            name = _name(provider, artifact)
            if not provider.folder:
                elsewhere.append((provider, artifact))
            elif problem := damage(path := provider.path(artifact), artifact.sha256):
                self.pass_over(name, f"{problem}; reinstall its wheel")
                elsewhere.append((provider, artifact))
            else:
                yield Found(artifact, path, name, provider.source_images(artifact.kernel))

    def _why_not(self, provider: Provider) -> str:
        try:
            return provider.why_not(self.request.kernel.kernel, self.request.params)
        except CubinetError as error:
            return str(error)

    def _ranked(self, pairs: list[tuple[Provider, Artifact]]) -> list[tuple[Provider, Artifact]]:
        devices = self.request.devices
        return sorted(pairs, key=lambda pair: fit.merit(pair[1], devices, self.host), reverse=True)

    def _through_store(
        self, wanted: list[tuple[Provider, Artifact]], *, download: bool
    ) -> Iterator[Found]:
        from cubinet.loader import fetch

        for provider, artifact in {pair[1].sha256: pair for pair in wanted}.values():
            try:
                if download:
                    mirrors, size = self.catalog.mirrors, artifact.size
                    path: str | None = fetch.fetch(artifact.path, artifact.sha256, mirrors, size)
                else:
                    path = fetch.stored(artifact.sha256)
            except CubinetError as error:
                self.pass_over(_name(provider, artifact), str(error))
                continue
            if path:
                origin = f"{_name(provider, artifact)}, in the store"
                yield Found(artifact, path, origin, provider.source_images(artifact.kernel))
            else:
                self.absent.append((provider, artifact))


def _name(provider: Provider, artifact: Artifact) -> str:
    return f"{provider} {artifact.path}"
