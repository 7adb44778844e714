"""CUDA's rules, flags and toolchains."""

load("@cubinet_toolchains//:vendors.cuda.graph.gencode_list.bzl", "parse", "parse_version")
load("@cubinet_toolchains//:vendors.cuda.graph.gencodes.bzl", "arch_of", "toolkit_archs")
load("@cubinet_toolchains//:vendors.cuda.graph.pipeline.bzl", pipeline = "MODULE")
load(
    "//cuda_rules:vendor.bzl",
    "FlagInfo",
    "archs_flag_rule",
    "declare_toolchains",
    "encode_matrix",
    "generator_rule",
    "images_rule",
    "library_rule",
    "module_rule",
    "object_rule",
    "toolchain_rule",
    "toolkit_rule",
    "version_flag_rule",
    "with_installed_torch",
)

# The PTX of an `a` or `f` architecture runs only where its cubin does, so later GPUs need a plain one.
_DEFAULT_ARCHS = "8.0;8.9;9.0a;10.0f;12.0f;compute_120"

def _unit_fields(ctx):
    copts = ["-g", "-G"] if ctx.var["COMPILATION_MODE"] == "dbg" else []
    copts += ["-rdc=true"] if getattr(ctx.attr, "rdc", False) else []
    return {"copts": copts + ctx.attr._copt[FlagInfo].value + ctx.attr.copts, "true_arch_list": ctx.attr.true_arch_list}

def _read_archs(text, toolkit):
    if text != "default":
        return parse(text, toolkit.version, toolkit.archs, "--cuda_archs: ")
    every = parse(_DEFAULT_ARCHS + ("" if "120" in toolkit.archs else ";compute_90"))
    return {gencode: source for gencode, source in every.items() if arch_of(gencode) in toolkit.archs}

VENDOR = struct(
    attrs = {
        "true_arch_list": attr.bool(doc = """Whether `__CUDA_ARCH_LIST__` is the build's own list, for
code outside CCCL that reads it. Any change of `--cuda_archs` then recompiles this target."""),
        "_archs": attr.label(default = Label("//cuda_rules:archs")),
        "_copt": attr.label(default = Label("//cuda_rules:copt")),
    },
    language = "cu",
    pipeline = pipeline,
    toolchain_type = Label("//cuda_rules:toolchain_type"),
    unit_fields = _unit_fields,
)

cuda_library = library_rule(VENDOR)
cuda_object = object_rule(VENDOR)
cuda_generator = generator_rule(VENDOR)
_cuda_module = module_rule(VENDOR)
_cuda_cubins = images_rule(VENDOR)
_cuda_toolchain = toolchain_rule(VENDOR, toolkit_archs)
_cuda_toolkit = toolkit_rule(VENDOR)
_archs_flag = archs_flag_rule(VENDOR, _read_archs)
_version_flag = version_flag_rule(VENDOR, parse_version)

def cuda_module(name, params = {}, prebuild = {}, exclude = [], **kwargs):
    """One loadable shared object for each variant.

    Args:
      name: the name by which `Library.load` finds it.
      params: each parameter's values: strings, numbers or booleans. Every combination is a
        variant, and `<cubinet/params.h>` has its values as types and constants.
      prebuild: narrows parameters to the values that are built now. The JIT builds the others.
      exclude: dicts of values. A combination that has all the values of one is no variant.
      **kwargs: `srcs`, `deps`, `binding`, `archs`, `copts` and the rest; see docs/rules.md.
    """
    _cuda_module(name = name, **(encode_matrix(name, params, prebuild, exclude) | with_installed_torch(kwargs)))

def cuda_cubins(name, params = {}, prebuild = {}, exclude = [], **kwargs):
    """A bare cubin or PTX file for each variant and gencode, with no host code.

    Args:
      name: the name by which `Library.cubin` finds it.
      params: as for `cuda_module`.
      prebuild: as for `cuda_module`.
      exclude: as for `cuda_module`.
      **kwargs: `src`, `files`, `deps`, `archs`, `copts` and the rest; see docs/rules.md.
    """
    _cuda_cubins(name = name, **(encode_matrix(name, params, prebuild, exclude) | kwargs))

# buildifier: disable=unnamed-macro
def flags():
    """Declares the toolchain type, `--cuda_archs` and `--cuda_version`, in `//cuda_rules`."""
    native.toolchain_type(name = "toolchain_type")
    _cuda_toolkit(name = "toolkit")
    _archs_flag(name = "archs", build_setting_default = "default", toolkit = ":toolkit")
    _version_flag(name = "cuda_version", build_setting_default = "13.0")

# buildifier: disable=unnamed-macro
def toolchains():
    """Declares a toolchain for each CPU, in the repository that registers them."""
    declare_toolchains(VENDOR, _cuda_toolchain, Label("//cuda_rules:cuda_version"))
