"""Decides whether an artifact suits a host, and which of several suits it best."""

from collections.abc import Mapping
from typing import NamedTuple

from cubinet import bindings, vendors
from cubinet.core import keys
from cubinet.core.manifest import Artifact, Kernel
from cubinet.core.versions import build_of, release
from cubinet.loader.host import Host
from cubinet.loader.params import label


def is_named(kernel: Kernel) -> bool:
    """Whether a module takes a name in the process, so that only one of its files can ever load."""
    return kernel.binding in bindings.NAMES and bindings.of(kernel).named


class Request(NamedTuple):
    """A variant, and the GPUs that its file has to run on."""

    kernel: Kernel
    params: dict[str, keys.Value]
    key: str
    devices: tuple[str, ...]
    """The current GPU first. Empty without a GPU, and then any gencode will do."""

    @classmethod
    def of(cls, kernel: Kernel, params: dict[str, keys.Value], host: Host) -> "Request":
        current = host.current_device()
        devices = [current] if current else []
        if is_named(kernel):
            others = (device for device in host.devices if device != current)
            devices += [device for device in others if not host.runtime.unsupported(kernel, device)]
        return cls(kernel, params, keys.variant_key(kernel.recipe, params), tuple(devices))

    @property
    def label(self) -> str:
        return label(self.kernel.kernel, self.params)

    def __str__(self) -> str:
        kind = vendors.runtime(self.kernel.vendor).DEVICE_KIND
        return (
            f"{self.label} on {kind} {' and '.join(self.devices)}" if self.devices else self.label
        )


def image(artifact: Artifact, device: str, host: Host) -> str | None:
    """The gencode of the artifact's image that a GPU would run, if it can run any."""
    return host.runtime.image(artifact.gencodes, artifact.cuda, device, host.driver)


def withdrawal(
    artifact: Artifact, request: Request, host: Host, made_from: Mapping[str, str] | None
) -> str | None:
    """Why the kernel's present `archs` and `gencodes` rule out an artifact that would run."""
    kernel, runtime = request.kernel, host.runtime
    for device in request.devices:
        if runtime.left_out(kernel, device):
            return f"the `gencodes` of {kernel.kernel} leave {device} out"
        run = image(artifact, device, host)
        if reason := run and runtime.withdrawal(kernel, run, artifact.cuda, made_from):
            return reason
    return None


def unrunnable(
    kernel: Kernel, images: Mapping[str, list[str]], toolkit: str, device: str, host: Host
) -> list[str]:
    """The kernel's `arch_srcs` that a GPU cannot run. `images` has the gencodes of each source."""
    return [
        source
        for source in kernel.arch_srcs
        if not host.runtime.image(images.get(source, ()), toolkit, device, host.driver)
    ]


def lacking(
    request: Request, images: Mapping[str, list[str]], toolkit: str, host: Host
) -> dict[str, str]:
    """Finds the `arch_srcs` that a GPU needs but cannot run, and maps each to that GPU."""
    found: dict[str, str] = {}
    for device in request.devices:
        if sources := unrunnable(request.kernel, images, toolkit, device, host):
            needed = host.runtime.needed_sources(request.kernel, device)
            found |= {source: device for source in sources if source in needed}
    return found


def objection(artifact: Artifact, devices: tuple[str, ...], host: Host) -> str | None:
    """Why an artifact cannot be used for these GPUs on this host, if it cannot."""
    if reason := _abi_objection(artifact, host) or host.runtime.too_new(artifact.cuda, host.driver):
        return reason
    for device in devices:
        if not image(artifact, device, host):
            why = f"; one {artifact.binding} file must serve all visible GPUs"
            reason = host.runtime.without_image(artifact, device, host.driver)
            return reason + why * (device != devices[0])
    return None


def merit(artifact: Artifact, devices: tuple[str, ...], host: Host) -> tuple[object, ...]:
    """Ranks an artifact. A more specific image wins, then a newer toolkit, then a smaller file."""
    images = filter(None, (image(artifact, device, host) for device in devices))
    return list(map(host.runtime.specificity, images)), release(artifact.cuda), -artifact.size


def unmet(requires: dict[str, str], host: Host) -> str | None:
    """Names a required distribution that is absent or has the wrong version, if there is one."""
    for name, oldest in requires.items():
        installed = host.version_of(name)
        if oldest.startswith("=="):
            if build_of(installed or "") != build_of(oldest[2:]):
                return f"needs exactly {name} {oldest[2:]}, and {installed or 'none'} is installed"
        elif installed is None or _older(installed, oldest):
            return f"needs {name} {oldest} or later, and {installed or 'none'} is installed"
    return None


def _abi_objection(artifact: Artifact, host: Host) -> str | None:
    if artifact.machine and artifact.machine != host.machine:
        return f"built for {artifact.machine}, and this machine is {host.machine}"
    if artifact.python and artifact.python != host.python:
        return f"built for Python {artifact.python}, and this is Python {host.python}"
    if _older(host.glibc, artifact.glibc):
        return f"needs glibc {artifact.glibc} or later, and this system has {host.glibc}"
    return unmet(artifact.requires, host)


def _older(version: str, than: str) -> bool:
    return (*release(version), 0, 0, 0) < release(than)
