"""Chooses what to compile for the present GPUs."""

from __future__ import annotations

from cubinet import vendors
from cubinet.graph.values import Toolkit
from cubinet.jit.part import or_locked
from cubinet.loader import fit
from cubinet.loader.host import Host


def for_request(request: fit.Request, toolkit: Toolkit, host: Host) -> list[str]:
    toolkits, chosen = vendors.toolkits(request.kernel.vendor), set[str]()
    with or_locked():
        for device in request.devices:
            chosen.update(toolkits.gencodes_for(request.kernel, device, toolkit, host.driver))
    return sorted(chosen, key=vendors.runtime(request.kernel.vendor).order)
