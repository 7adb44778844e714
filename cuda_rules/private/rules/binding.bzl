"""The attributes of a module that decide how Python enters it, and the headers that they bring."""

load("@cubinet_toolchains//:constants.bzl", "BINDINGS", "STABLE_ABIS")
load("//cuda_rules/private:providers.bzl", "PartsInfo")
load("//cuda_rules/private:variants.bzl", "is_identifier")

_INSTALLED_TORCH = Label("@cubinet_toolchains//:installed_torch")
_IS_TORCH_LOCAL = Label("@cubinet_toolchains//:is_torch_local")

def later_stable_abi(stable_abi):
    """The attribute's value, but empty for the default, so that both spellings have one key."""
    return "" if stable_abi == STABLE_ABIS[0] else stable_abi

def with_installed_torch(attributes):
    """For a module's macro: lets `aten` be one label or a list, and follow `--torch_version`.

    Args:
      attributes: those that the user gave.

    Returns:
      Those for the rule. A `select` keeps Bazel from fetching a locked torch that it will not use.
    """
    aten = attributes.get("aten")
    if not aten or type(aten) not in ("string", "Label", "list"):
        return attributes
    return attributes | {"aten": select({
        _IS_TORCH_LOCAL: [_INSTALLED_TORCH],
        "//conditions:default": aten if type(aten) == "list" else [aten],
    })}

def binding_headers(ctx):
    """Checks the attributes against one another.

    Args:
      ctx: the context of a rule with `BINDING_ATTRS`.

    Returns:
      The parts whose headers the sources see, for each release in `aten`, or else under "".
    """
    attr = ctx.attr
    if attr.aten and not BINDINGS[attr.binding]["aten"]:
        fail("`aten` needs the binding " + " or ".join(['"%s"' % name for name in reversed(BINDINGS) if BINDINGS[name]["aten"]]))
    if attr.stable_abi and (attr.aten or not BINDINGS[attr.binding]["stable_abi"]):
        fail("`stable_abi` is for a module on torch's stable ABI, which has no `aten`; take it out")
    if attr.import_name and not all([is_identifier(word) for word in attr.import_name.split(".")]):
        fail("`import_name` is %r, but must be a name that Python imports, such as mylib._C" % attr.import_name)
    for name, values in json.decode(attr.params_json).items() if attr.import_name else []:
        if len(values) > 1:
            fail("`import_name` names one module, but `params` has several values of %s; make a target for each" % name)

    # The headers of the whole API take the place of those for torch's stable ABI.
    own = [part for part in attr._headers[PartsInfo].parts if not (attr.aten and part.name == "torch")]
    python = attr._limited_api[PartsInfo].parts if attr._limited_api else []
    releases = {target[PartsInfo].parts[0].facts["version"]: target[PartsInfo].parts for target in attr.aten}
    if len(releases) < len(attr.aten):
        fail("`aten` has one release of torch twice; keep one")
    return {release: python + aten + own for release, aten in (releases or {"": []}).items()}

# These defaults depend on the binding, so that a build fetches only the headers that it uses.
def _headers(binding, stable_abi):
    name = "latest_torch" if later_stable_abi(stable_abi) else binding
    return Label("@cubinet_toolchains//:" + name) if binding in BINDINGS else None

def _is_per_python(binding):
    return BINDINGS.get(binding, {}).get("per_python")

def _pythons(binding):
    return Label("@cubinet_toolchains//:pythons") if _is_per_python(binding) else None

def _limited_api(binding, import_name):
    return Label("@cubinet_toolchains//:limited_api") if import_name and not _is_per_python(binding) else None

BINDING_ATTRS = {
    "aten": attr.label_list(doc = """`torch_headers` targets. The sources may then use torch's whole C++
API, and there is a module for each release, which loads with that one alone.""", providers = [PartsInfo]),
    "binding": attr.string(doc = "How Python enters the module.", values = list(BINDINGS), mandatory = True),
    "import_name": attr.string(doc = """The name by which Python imports the module, such as `mylib._C`.
It then keeps the torch namespaces of its sources."""),
    "stable_abi": attr.string(doc = "The oldest release of torch that the module needs, if that is not 2.10.", values = [""] + STABLE_ABIS),
    "_headers": attr.label(default = _headers),
    "_limited_api": attr.label(default = _limited_api),
    "_pythons": attr.label(default = _pythons),
}
