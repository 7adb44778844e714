"""Makes a repository of each built-in lock, and the hub that registers the toolchains.

Bazel fetches a part only when a target resolves to it.
"""

load(":locked.bzl", "locked_repository")

_LOCKS = "//python:cubinet/provision/locks/%s.json"

_PART = """\
load("@cubinet//cuda_rules/private/rules:toolchain.bzl", "part")

exports_files(["files"])

part(name = "part", root = "files", mount = %r, facts = %r, visibility = ["//visibility:public"])
"""

def _hub_impl(ctx):
    table = json.decode(ctx.read(Label("//python:cubinet/core/gencodes.json")))
    values = {
        "CUDA_VERSIONS": ctx.attr.cuda_versions,
        "INTERPRETER": ctx.attr.interpreter,
        "PYTHON_VERSIONS": ctx.attr.python_versions,
        "TABLE": table,
    }
    ctx.file("data.bzl", "".join(["%s = %r\n" % item for item in values.items()]))
    ctx.file("BUILD.bazel", ctx.read(Label(":hub.BUILD.bazel")))

_hub = repository_rule(
    doc = "The toolchains, and the data files as Starlark.",
    implementation = _hub_impl,
    attrs = {
        "cuda_versions": attr.string_list(doc = "The locked toolkits."),
        "interpreter": attr.string(doc = "Its path in the Python part."),
        "python_versions": attr.string_list(doc = "The Pythons whose headers are locked."),
    },
)

def _impl(ctx):
    folder = ctx.path(Label(_LOCKS % "python")).dirname
    names = sorted([lock.basename.removesuffix(".json") for lock in folder.readdir(watch = "yes")])
    facts = {name: json.decode(ctx.read(Label(_LOCKS % name))).get("facts", {}) for name in names}
    for name in names:
        locked_repository(
            name = name,
            lock = Label(_LOCKS % name),
            build_text = _PART % (name.partition("-")[0], json.encode(facts[name])),
        )
    _hub(
        name = "cubinet_toolchains",
        cuda_versions = [facts[name]["version"] for name in names if name.startswith("cuda-")],
        interpreter = facts["python"]["interpreter"],
        python_versions = [facts[name]["version"] for name in names if name.startswith("cpython-")],
    )
    return ctx.extension_metadata(reproducible = True)

toolchains = module_extension(doc = "cubinet's locked toolchains.", implementation = _impl)
