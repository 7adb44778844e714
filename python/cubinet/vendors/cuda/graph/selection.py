"""Which images a build asks for, and which of them serve a target or a source."""

from collections.abc import Sequence
from typing import Any

from cubinet.core.errors import InputError
from cubinet.core.versions import release
from cubinet.graph.values import Asked, Choice, Toolkit
from cubinet.vendors.cuda.graph import gencode_list
from cubinet.vendors.cuda.graph.gencodes import (
    arch_of,
    capability,
    choose,
    cubin,
    is_ptx,
    order,
    ptx,
    runs_on,
)
from cubinet.vendors.cuda.graph.support import admits, exact, offered

# The macro that names Thrust's namespace in CCCL 2.8 (CUDA 12.9) fails on a longer list.
_LONGEST_ARCH_LIST = 15
_RARE = (53, 62, 72, 101)


def ask(sources: dict[str, str], toolkit: Toolkit) -> Asked:
    """What a build asks for, given each gencode with the PTX that it is made from."""
    # sm_120f rules out sm_120, so compute_120 goes into the family's wheel.
    choices = [
        Choice(gencode, source, "sm" + arch + ("f" if cubin(arch + "f") in sources else ""))
        for gencode, source in sources.items()
        for arch in [arch_of(gencode)]
    ]
    return Asked(toolkit, choices, {"arch_list": _fixed_arch_list(toolkit, choices)})


def alone(gencode: str) -> Choice:
    """An image that is made from its own PTX."""
    return Choice(gencode, ptx(arch_of(gencode)), "sm" + arch_of(gencode))


def source_values(unit: dict[str, Any], choices: Sequence[Choice]) -> dict[str, Any]:
    """The arguments in which a source's compiles depend on its other gencodes."""
    return {"arch_list": _arch_list(choices)} if unit["true_arch_list"] and choices else {}


def _arch_list(choices: Sequence[Choice]) -> list[int]:
    return capabilities([choice.source for choice in choices])


def capabilities(sources: Sequence[str]) -> list[int]:
    """The `__CUDA_ARCH_LIST__` that nvcc defines when it makes these PTX gencodes."""
    return sorted({capability(arch_of(source)): None for source in sources})


def _fixed_arch_list(toolkit: Toolkit, choices: Sequence[Choice]) -> list[int]:
    """`__CUDA_ARCH_LIST__`, after which CUB and Thrust name their namespaces.

    The build's own list would tie each object to all other gencodes. So every source gets the list
    of the whole toolkit, and sources of any targets can pass Thrust's types to one another.
    """
    whole, own = sorted({capability(arch): None for arch in toolkit.archs}), _arch_list(choices)
    left_out = [n for n in _RARE if n in whole][: max(0, len(whole) - _LONGEST_ARCH_LIST)]
    return own if any(n in left_out for n in own) else [n for n in whole if n not in left_out]


def parse_replacements(attribute: dict[str, str]) -> dict[str, str]:
    """Reads a target's `gencodes`: the architecture that serves each in its place, or none."""
    replaced: dict[str, str] = {}
    for asked, by in attribute.items():
        if _one_arch(asked) in replaced:
            raise InputError(f"`gencodes` has {asked} twice, in two spellings; keep one")
        replaced[_one_arch(asked)] = by and _one_arch(by)
    return replaced


def _one_arch(text: str) -> str:
    origin = "`gencodes` maps one architecture to one, such as 10.0a to 10.0f, with no PTX. "
    sources = gencode_list.parse(text, origin=origin)
    arch = arch_of(min(sources))
    if sources != {cubin(arch): ptx(arch)}:
        raise InputError(origin + text)
    return arch


def replacement(replaced: dict[str, str], arch: str, archs: Sequence[str]) -> str | None:
    """What a target's `gencodes` put in place of an architecture. An empty text leaves it out."""
    if arch not in replaced:
        omitted = any(capability(a) == capability(arch) and not by for a, by in replaced.items())
        return "" if omitted else None
    # An older toolkit has no families, and the architecture then serves itself.
    return replaced[arch] if not replaced[arch] or replaced[arch] in archs else None


def select(asked: Asked, replaced: dict[str, str], supports: Sequence[str]) -> list[Choice]:
    """The images of a target with these `gencodes` and this range. Several may have one gencode."""
    chosen = []
    for choice in asked.choices:
        by = replacement(replaced, arch_of(choice.gencode), asked.toolkit.archs)
        if by is None:
            chosen.append(choice)
        elif by:
            gencode = ptx(by) if is_ptx(choice.gencode) else cubin(by)
            device = capability(arch_of(choice.gencode))
            if not runs_on(gencode, device, release(asked.toolkit.version)):
                raise InputError(
                    f"`gencodes` serves {choice.gencode} by {gencode}, which that GPU cannot run; "
                    "name a gencode of its family, or use +PTX in `archs`"
                )
            chosen.append(Choice(gencode, ptx(by), choice.group))
    return serve(supports, chosen, asked.toolkit)


def serve(supports: Sequence[str], choices: Sequence[Choice], toolkit: Toolkit) -> list[Choice]:
    """Those of `choices` that a range admits, and the images that its `+PTX` entries add."""
    offers = [ptx(arch) for arch in offered(supports) if arch in toolkit.archs]
    if exact(supports):
        cubins = [cubin(arch) for arch in exact(supports) if arch in toolkit.archs]
        return _serve_exactly(cubins, offers, choices, toolkit)
    kept = [choice for choice in choices if admits(supports, arch_of(choice.source))]
    added = []
    for choice in choices if offers else []:
        device = capability(arch_of(choice.gencode))
        best = choose(offers, device)
        if not best or (choice in kept and capability(arch_of(best)) // 10 != device // 10):
            continue
        added.append(Choice(best, best, choice.group))
        own = cubin(arch_of(best))
        # nvcc refuses sm_100 together with sm_100f.
        rival = own[:-1] if own.endswith("f") else own + "f"
        wanted = not (choice in kept or is_ptx(choice.gencode))
        free = all(other.gencode != rival for other in kept)
        if wanted and free and runs_on(own, device, release(toolkit.version)):
            added.append(Choice(own, best, choice.group))
    return sorted(kept + added, key=lambda choice: order(choice.gencode)) if added else kept


def _serve_exactly(
    cubins: list[str], offers: list[str], choices: Sequence[Choice], toolkit: Toolkit
) -> list[Choice]:
    """Each GPU gets the best cubin that it runs. Beside one, it gets no older major's PTX."""
    served = []
    for choice in choices:
        device = capability(choice.group.removeprefix("sm"))
        own, best = [choose(some, device, release(toolkit.version)) for some in (cubins, offers)]
        if own:
            served.append(Choice(own, ptx(arch_of(own)), choice.group))
        if best and (not own or capability(arch_of(best)) // 10 == device // 10):
            served.append(Choice(best, best, choice.group))
    return sorted(served, key=lambda choice: order(choice.gencode))


def is_near(gencode: str, group: str) -> bool:
    """Whether an image may run on the GPU of an architecture's wheel."""
    arch, device = arch_of(gencode), capability(group.removeprefix("sm"))
    return runs_on(ptx(arch), device) and (
        is_ptx(gencode) or capability(arch) // 10 == device // 10
    )
