"""Packs generated modules as FlashInfer's loader expects of `flashinfer-jit-cache`."""

load("@cubinet//cuda_rules:defs.bzl", "kernel_wheels")
load("@flashinfer_aot//:modules.bzl", "MODULES", "VERSION")

def flashinfer_wheels(name, modules = MODULES, **kwargs):
    """Packs `flashinfer-jit-cache`, and a provider for each of `--cuda_archs`.

    Args:
      name: the target.
      modules: FlashInfer's names of the modules.
      **kwargs: for `kernel_wheels`.
    """
    for module in modules:
        if module not in MODULES:
            fail("%s is not among the modules of the generated architectures" % module)
    kernel_wheels(
        name = name,
        package = "flashinfer",
        version = VERSION,
        kernels = [target for module in modules for target in MODULES[module]],
        layout = "{wheel}/jit_cache/{name}/{name}.so",
        srcs = [Label(":flashinfer_jit_cache/__init__.py")],
        **kwargs
    )
