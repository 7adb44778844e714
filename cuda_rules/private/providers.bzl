"""Every provider of cubinet's rules."""

CudaLibraryInfo = provider(
    doc = "What a `cuda_library` gives the targets that depend on it, transitively.",
    fields = {
        "archs": "list of str: the range of the architectures that it and its dependencies support.",
        "defines": "depset of str: macros, as `NAME` or `NAME=VALUE`.",
        "headers": "depset of File: headers that enter a compile only where it reaches them.",
        "includes": "depset of str: folders searched with `-I`.",
        "libs": "depset of File: static libraries, and shared ones that other packages ship.",
        "linkopts": "depset of tuple of str: each library's flags for the link.",
        "quote_includes": "depset of str: folders searched for quoted includes.",
        "requires": "depset of (str, str): those packages, each with its oldest usable version.",
        "system_includes": "depset of str: folders searched with `-isystem`.",
        "trees": "depset of struct(root, index, deflated): vendored folders, which enter a compile whole.",
        "units": "depset of struct(unit, compiled, records, wheels): sources that are compiled once for all users.",
    },
)

KernelInfo = provider(
    doc = "A `cuda_module` or `cuda_cubins`, as `kernel_wheels` packs it.",
    fields = {
        "arch_srcs": "dict of str to list: the support range of each source that is for some gencodes only.",
        "artifacts": "list of struct(file, packed, wheel, params, gencodes, arch_srcs, ptx, python, torch): what was compiled. " +
                     "`packed` is what a wheel reads, and `wheel` is `jit_cache`, `jit_cache_sm90a` or `cubin`.",
        "binding": "str: the binding, or empty for bare cubins.",
        "build": "GencodesInfo: what the build asks of its vendor.",
        "embeds": "dict of str to File: the files that the link embeds, by symbol, and its static libraries, by name.",
        "exclude": "list of dict: the combinations of parameters that are no variants.",
        "files": "dict of str to File: plain files for the cubin wheel, by name.",
        "gencodes": "dict of str to str: the architecture that serves each in its place, or empty for none.",
        "made_from": "dict of str to str: the architecture of the PTX behind each cubin that shares another's.",
        "memory_mb": "int: the most that one of its compiles is declared to need, or 0.",
        "name": "str: the name by which Python asks for it.",
        "params": "dict of str to list: the values of each parameter.",
        "recipe": "File: the recipe, from which the keys follow.",
        "requires": "dict of str to str: the oldest usable version of each distribution that it needs.",
        "sources": "list of struct: the scanned units, whose files the JIT compiles.",
        "supports": "list of str: the range of the architectures that it can be compiled for.",
        "torches": "list of str: the releases of torch for whose whole API it is built.",
        "trees": "list of struct(root, index, deflated): the vendored folders that the JIT needs.",
    },
)

SourcesInfo = provider(
    doc = "A target's own sources, scanned.",
    fields = {
        "describe": "Stage: the one that describes a source for clangd.",
        "environment": "struct: what their compiles see, from `compile_environment`.",
        "files": "depset of File: the sources, and every header that they may include.",
        "recipe": "File: the target's recipe, if one scan could write it; otherwise None.",
        "units": "list of struct: one for each source, from `scan`.",
    },
)

GencodesInfo = provider(
    doc = "What a build asks of one vendor: the parsed value of a flag such as `--cuda_archs`.",
    fields = {
        "asked": "Asked: the toolkit and the images, as in `cubinet.graph.values`.",
        "pipeline": "struct: the vendor's pipeline.",
        "platform": "dict: the fields of a `cubinet.pack.project.Platform`.",
    },
)

FlagInfo = provider(
    doc = "The value of a plain flag.",
    fields = {"value": "str, list of str, or a toolchain."},
)

PartsInfo = provider(
    doc = "Locked parts: toolkits, compilers, and the headers of bindings.",
    fields = {"parts": "list of struct(name, root, index, facts). `facts` are the lock's."},
)

ThirdPartyInfo = provider(
    doc = "Files that a third party serves.",
    fields = {
        "files": "dict of str to File: those that go into the cubin wheel, by name.",
        "listing": "dict of str to list: the SHA-256 and the address of each, by name.",
    },
)
