"""The targets of the repository that registers the toolchains."""

load("@cubinet_toolchains//:constants.bzl", "BINDINGS", "LATEST_TORCH_LOCK", "OLDEST_PYTHON")
load("@cubinet_toolchains//:data.bzl", "CAN_START_WORKERS", "COMPILERS", "INTERPRETER", "PYTHON_VERSIONS", "TOOLKITS")
load("//cuda_rules/private/rules:flags.bzl", "flag_has")
load("//cuda_rules/private/rules:toolchain.bzl", "parts", "python_toolchain")

_LINUX_X86_64 = ["@platforms//cpu:x86_64", "@platforms//os:linux"]
_DEFAULT_GCC = {"aarch64": "14", "x86_64": "13"}
_NO_LOCK = "%s names no lock for %s; use %s, or add one with `cubinet lock %s VERSION%s`"

def _select(kind, flag, locks, machine, others = {}):
    option = " --aarch64" if machine == "aarch64" else ""
    return select(
        {":is_%s_%s" % (kind, version): "@%s//:part" % name for version, name in (locks[machine] | others).items()},
        no_match_error = _NO_LOCK % (flag, machine, ", ".join(locks[machine]), kind, option),
    )

def _settings(kind, flag, versions):
    for version in versions:
        native.config_setting(name = "is_%s_%s" % (kind, version), flag_values = {flag: version})

# buildifier: disable=unnamed-macro
def declare_toolchains(vendor, rule, version_flag):
    """Declares a vendor's toolchain for each CPU.

    Args:
      vendor: see `//cuda_rules:vendor.bzl`.
      rule: from `toolchain_rule`.
      version_flag: the label of the flag that chooses the toolkit.
    """
    name = vendor.pipeline.NAME
    _settings(name, version_flag, TOOLKITS[name]["x86_64"] | TOOLKITS[name]["aarch64"])
    for machine, default in _DEFAULT_GCC.items():
        rule(
            name = "%s_%s" % (name, machine),
            host = _select("gcc", "--cuda_host_compiler", COMPILERS, machine, {"default": COMPILERS[machine][default]}),
            toolkit = _select(name, "--%s_version" % name, TOOLKITS[name], machine),
        )
        native.toolchain(
            name = "%s_%s_toolchain" % (name, machine),
            exec_compatible_with = _LINUX_X86_64,
            target_compatible_with = ["@platforms//cpu:" + machine, "@platforms//os:linux"],
            toolchain = ":%s_%s" % (name, machine),
            toolchain_type = vendor.toolchain_type,
        )

# buildifier: disable=unnamed-macro
def declare_shared():
    """Declares Python's toolchain, the choice of a host compiler, and the bindings' headers."""
    python_toolchain(name = "python", interpreter = INTERPRETER, packaging = "@packaging//:files", root = "@python//:files", workers = CAN_START_WORKERS)
    native.toolchain(
        name = "python_toolchain",
        exec_compatible_with = _LINUX_X86_64,
        toolchain = ":python",
        toolchain_type = Label("//cuda_rules:python_toolchain_type"),
    )
    _settings("gcc", Label("//cuda_rules:host_compiler"), COMPILERS["x86_64"] | COMPILERS["aarch64"] | {"default": None})
    for name, binding in BINDINGS.items():
        # Scans and device passes see one fixed Python, so that the list of versions recompiles neither.
        locks = (["cpython-3.12"] if binding["per_python"] else []) + binding["parts"]
        parts(name = name, deps = ["@%s//:part" % lock for lock in locks])
    native.alias(name = "installed_torch", actual = "@torch-local//:headers")
    native.config_setting(name = "is_torch_local", flag_values = {Label("//cuda_rules:torch_version"): "local"})
    parts(name = "latest_torch", deps = ["@%s//:part" % LATEST_TORCH_LOCK])
    parts(name = "limited_api", deps = ["@cpython-%s//:part" % OLDEST_PYTHON])
    parts(name = "libstdcxx", deps = select(
        {"@platforms//cpu:x86_64": ["@libstdcxx//:part"]},
        no_match_error = "modules on the full ATen API build for x86-64 only; use torch's stable ABI",
    ))
    parts(name = "pythons", deps = [":cpython_" + version for version in PYTHON_VERSIONS])
    for version in PYTHON_VERSIONS:
        flag_has(name = "has_python_" + version, flag = Label("//cuda_rules:pybind11_pythons"), item = version)
        native.config_setting(name = "wants_python_" + version, flag_values = {":has_python_" + version: "yes"})
        parts(name = "cpython_" + version, deps = select({
            ":wants_python_" + version: ["@cpython-%s//:part" % version],
            "//conditions:default": [],
        }))
