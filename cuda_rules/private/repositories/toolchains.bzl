"""Makes a repository of each toolchain lock, and the hub that registers the toolchains.

Bazel fetches a part only when a target resolves to it.
"""

load(":installed_torch.bzl", "installed_torch")
load(":local.bzl", "local_toolkit")
load(":locked.bzl", "locked_repository")
load(":provision.bzl", "PROVISION_ATTRS", "lock_facts", "part_build_file", "provision")

_CROSS = "aarch64-"
_HUB = """\
load("@cubinet//cuda_rules/private/repositories:hub.bzl", "declare_shared")
%s

package(default_visibility = ["//visibility:public"])

declare_shared()
%s"""

def _hub_impl(ctx):
    values = json.decode(ctx.attr.values)

    # Bazel 9.0 cannot start a worker if the path of the output base has a letter beyond ASCII.
    values["CAN_START_WORKERS"] = max(str(ctx.path(".")).elems()) <= "~"
    ctx.file("data.bzl", "".join(["%s = %r\n" % item for item in values.items()]))
    loads = ['load("@cubinet//python:cubinet/vendors/%s/rules.bzl", %s = "toolchains")' % (v, v) for v in values["TOOLKITS"]]
    ctx.file("BUILD.bazel", _HUB % ("\n".join(loads), "".join([v + "()\n" for v in values["TOOLKITS"]])))
    result = provision(ctx, "cubinet.bazel.starlark", [ctx.path(".")], quiet = True)
    if result.return_code:
        fail("cannot turn cubinet's portable modules into Starlark:\n" + result.stderr)
    for path in result.stdout.splitlines():
        ctx.watch(path)

_hub = repository_rule(
    doc = "The toolchains, and cubinet's portable Python modules as Starlark.",
    implementation = _hub_impl,
    attrs = PROVISION_ATTRS | {"values": attr.string(doc = "The constants of `data.bzl`, as JSON.")},
)

def _own_name(lock, facts):
    """The name that a project's lock would have as a built-in one."""
    cpu = _CROSS if facts.get("machine") == "aarch64" else ""
    if "cxx" in facts:
        stem = lock.name.rpartition("/")[2].removesuffix(".json").lower()
        return cpu + "gcc-" + stem.removeprefix(_CROSS).removeprefix("gcc-")
    if "version" not in facts:
        fail("%s locks neither a toolkit nor a compiler; give it to `packages.locked`" % lock)
    return "%s%s-%s" % (cpu, facts.get("vendor", "cuda"), facts["version"])

def _by_machine(names, kind):
    """For each CPU, the repository of each version."""
    return {
        machine: {name.removeprefix(start): name for name in sorted(names) if name.startswith(start)}
        for machine, start in [("x86_64", kind + "-"), ("aarch64", _CROSS + kind + "-")]
    }

def _folders(path):
    return sorted([entry.basename for entry in path.readdir(watch = "yes") if entry.is_dir and entry.basename[0] != "_"])

def _impl(ctx):
    package = ctx.path(Label("//python:BUILD.bazel")).dirname.get_child("cubinet")
    vendors = _folders(package.get_child("vendors"))
    homes = ["provision"] + ["vendors/" + v for v in vendors] + ["bindings/" + b for b in _folders(package.get_child("bindings"))]
    locks = {
        lock.basename.removesuffix(".json"): Label("//python:cubinet/%s/locks/%s" % (home, lock.basename))
        for home in homes
        if "locks" in _folders(package.get_child(home))
        for lock in package.get_child(home, "locks").readdir(watch = "yes")
    }
    own = {}
    for tag in [tag for module in ctx.modules if module.is_root for tag in module.tags.locked]:
        name = _own_name(tag.lock, lock_facts(ctx, tag.lock))
        if own.setdefault(name, tag.lock) != tag.lock:
            fail("%s and %s both lock %s; keep one" % (own[name], tag.lock, name))
    locks |= own
    facts = {name: lock_facts(ctx, lock) for name, lock in locks.items()}
    for name, lock in locks.items():
        # The JIT uses the same names, since they reach debug information and `__FILE__`.
        mount = "host" if "cxx" in facts[name] else name.removeprefix(_CROSS).partition("-")[0]
        locked_repository(name = name, lock = lock, build_text = part_build_file(mount, facts[name]))
    for vendor in vendors:
        local_toolkit(name = vendor + "-local", vendor = vendor)
    installed_torch(name = "torch-local")
    _hub(name = "cubinet_toolchains", values = json.encode({
        "COMPILERS": _by_machine(locks, "gcc"),
        "INTERPRETER": facts["python"]["interpreter"],
        "PYTHON_VERSIONS": list(_by_machine(locks, "cpython")["x86_64"]),
        "TOOLKITS": {
            vendor: {machine: versions | {"local": vendor + "-local"} for machine, versions in _by_machine(locks, vendor).items()}
            for vendor in vendors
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
