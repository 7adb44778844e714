"""Makes a repository of each toolchain lock, and the hub that registers the toolchains.

Bazel fetches a part only when a target resolves to it.
"""

load(":local.bzl", "local_toolkit")
load(":locked.bzl", "locked_repository")
load(":provision.bzl", "part_build_file")

_LOCKS = "//python:cubinet/provision/locks/%s.json"
_CROSS = "aarch64-"

def _hub_impl(ctx):
    values = json.decode(ctx.attr.values)
    values["TABLE"] = json.decode(ctx.read(Label("//python:cubinet/core/gencodes.json")))
    ctx.file("data.bzl", "".join(["%s = %r\n" % item for item in values.items()]))
    ctx.file("BUILD.bazel", ctx.read(Label(":hub.BUILD.bazel")))

_hub = repository_rule(
    doc = "The toolchains, and the data files as Starlark.",
    implementation = _hub_impl,
    attrs = {"values": attr.string(doc = "The constants of `data.bzl`, as JSON.")},
)

def _facts(ctx, lock):
    text = ctx.read(lock)

    # An editor may have put a byte order mark first.
    fields = json.decode(text[text.find("{"):], default = None)
    if type(fields) != "dict":
        fail("%s is not a lock; write it with `cubinet lock`" % lock)
    return fields.get("facts", {})

def _own_name(lock, facts):
    """The name that a project's lock would have as a built-in one."""
    cpu = _CROSS if facts.get("machine") == "aarch64" else ""
    if "cxx" in facts:
        stem = lock.name.rpartition("/")[2].removesuffix(".json").lower()
        return cpu + "gcc-" + stem.removeprefix(_CROSS).removeprefix("gcc-")
    if "version" not in facts:
        fail("%s locks neither a toolkit nor a compiler; give it to `packages.locked`" % lock)
    return cpu + "cuda-" + facts["version"]

def _by_machine(names, kind):
    """For each CPU, the repository of each version."""
    return {
        machine: {name.removeprefix(start): name for name in sorted(names) if name.startswith(start)}
        for machine, start in [("x86_64", kind + "-"), ("aarch64", _CROSS + kind + "-")]
    }

def _impl(ctx):
    folder = ctx.path(Label(_LOCKS % "python")).dirname
    names = sorted([lock.basename.removesuffix(".json") for lock in folder.readdir(watch = "yes")])
    locks = {name: Label(_LOCKS % name) for name in names}
    own = {}
    for tag in [tag for module in ctx.modules if module.is_root for tag in module.tags.locked]:
        name = _own_name(tag.lock, _facts(ctx, tag.lock))
        if own.setdefault(name, tag.lock) != tag.lock:
            fail("%s and %s both lock %s; keep one" % (own[name], tag.lock, name))
    locks |= own
    facts = {name: _facts(ctx, lock) for name, lock in locks.items()}
    for name, lock in locks.items():
        # The JIT uses the same names, since they reach debug information and `__FILE__`.
        mount = "host" if "cxx" in facts[name] else name.removeprefix(_CROSS).partition("-")[0]
        locked_repository(name = name, lock = lock, build_text = part_build_file(mount, facts[name]))
    local_toolkit(name = "cuda-local")
    _hub(name = "cubinet_toolchains", values = json.encode({
        "COMPILERS": _by_machine(locks, "gcc"),
        "INTERPRETER": facts["python"]["interpreter"],
        "PYTHON_VERSIONS": list(_by_machine(locks, "cpython")["x86_64"]),
        "TOOLKITS": {
            machine: versions | {"local": "cuda-local"}
            for machine, versions in _by_machine(locks, "cuda").items()
        },
    }))
    return ctx.extension_metadata(reproducible = True)

toolchains = module_extension(
    doc = "cubinet's locked toolchains, and those that the root module adds.",
    implementation = _impl,
    tag_classes = {"locked": tag_class(
        doc = """A toolkit for `--cuda_version`, or a compiler for `--cuda_host_compiler`. It
replaces a built-in one of the same version.""",
        attrs = {"lock": attr.label(doc = "The lock, from `cubinet lock`.", mandatory = True)},
    )},
)
