"""`flashinfer_user.py ACTION CALL...` uses FlashInfer as it is, and prints JSON by module name.

Each CALL is an expression that makes a spec, in the terms of `flashinfer.aot`.
"""

import ctypes
import json
import sys

from flashinfer import aot, jit
from flashinfer.fused_moe.backends.colonels.tactics import get_colonels_tactics
from flashinfer.jit.colonels import gen_colonels_module
from flashinfer.jit.cubin_loader import setup_cubin_loader


def colonels(number):
    """One of the 1,531 fused MoE modules for 9.0a, without generating the others."""
    tactic = get_colonels_tactics(90, fp8=False)[number]
    return gen_colonels_module(tactic.variant, tactic.compilation_parameters(), 0, 90)


def name(specs):
    return {spec.name: None for spec in specs}


def ninja(specs):
    """FlashInfer's own build."""
    jit.build_jit_specs(specs, skip_prebuilt=False)
    return {spec.name: str(spec.jit_library_path) for spec in specs}


def load(specs):
    """Each module's file, or None where FlashInfer finds none."""
    paths = {}
    for spec in specs:
        try:
            spec.build_and_load()
        except jit.core.MissingJITCacheError:
            paths[spec.name] = None
            continue
        path = paths[spec.name] = str(spec.get_library_path())
        if hasattr(ctypes.CDLL(path), "FlashInferSetCubinCallback"):
            setup_cubin_loader(path)
    return paths


if __name__ == "__main__":
    action, *calls = sys.argv[1:]
    specs = [eval(call, vars(aot) | {"colonels": colonels}) for call in calls]
    print(json.dumps(globals()[action](specs)))
