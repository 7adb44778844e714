"""The command-line flags. Each is parsed once, here, for all targets."""

load("@cubinet_toolchains//:data.bzl", "COMPILERS", "PYTHON_VERSIONS", "TABLE", "TOOLKITS")
load("//cuda_rules/private:gencodes.bzl", "arch_of", "parse_gencodes")
load("//cuda_rules/private:providers.bzl", "FlagInfo", "GencodesInfo")

# The PTX of an `a` or `f` target runs only where its cubin does, so later GPUs need a plain one.
_DEFAULT_ARCHS = "8.0;8.9;9.0a;10.0f;12.0f;compute_120"

def _default_gencodes(targets):
    gencodes, _ = parse_gencodes(_DEFAULT_ARCHS + ("" if "120" in targets else ";compute_90"))
    return [gencode for gencode in gencodes if gencode.target in targets]

def _archs_impl(ctx):
    toolkit = ctx.attr.toolkit[FlagInfo].value
    if ctx.build_setting_value == "default":
        gencodes = _default_gencodes(toolkit.targets)
    else:
        gencodes, error = parse_gencodes(ctx.build_setting_value, toolkit.version, toolkit.targets)
        if error:
            fail("--cuda_archs: " + error)

    # sm_120f rules out sm_120, so compute_120 goes into the family's wheel.
    families = {g.target[:-1]: g.target for g in gencodes if g.name.startswith("sm") and g.name.endswith("f")}
    too_many = len({arch_of(target): None for target in toolkit.targets}) > TABLE["longest_arch_list"]
    has_rare_arch = too_many and any([arch_of(g.source) in TABLE["rare"] for g in gencodes])
    return [GencodesInfo(has_rare_arch = has_rare_arch, gencodes = [
        struct(name = g.name, target = g.target, source = g.source, asked = families.get(g.target, g.target))
        for g in gencodes
    ])]

archs_flag = rule(
    doc = "A gencode list, or `default` for those of %s that the toolkit has." % _DEFAULT_ARCHS,
    implementation = _archs_impl,
    build_setting = config.string(flag = True),
    attrs = {"toolkit": attr.label(doc = "A `toolkit_version`, since a flag resolves no toolchain.")},
)

def _choice(value):
    return [FlagInfo(value = value), config_common.FeatureFlagInfo(value = value)]

def _no_lock(flag, text, choices, kind):
    remedy = "use %s, or add one with `cubinet lock %s VERSION`" % (", ".join(choices), kind)
    fail("%s: there is no lock for '%s'; %s" % (flag, text, remedy))

def _cuda_version_impl(ctx):
    text = ctx.build_setting_value.strip().lower()
    versions = TOOLKITS["x86_64"] | TOOLKITS["aarch64"]
    for version in versions:
        if text in (version, "cu" + version.replace(".", "")) or text.startswith(version + "."):
            return _choice(version)
    return _no_lock("--cuda_version", text, versions, "cuda")

cuda_version_flag = rule(
    doc = "A locked CUDA version, as `12.8`, `12.8.1` or `cu128`; or `local`, for CUDA_HOME.",
    implementation = _cuda_version_impl,
    build_setting = config.string(flag = True),
)

def _host_compiler_impl(ctx):
    text = ctx.build_setting_value.strip().lower()
    version = text.removeprefix("gcc").removeprefix("g++").lstrip("-_ ")
    versions = COMPILERS["x86_64"] | COMPILERS["aarch64"]
    if version == "default" or version in versions:
        return _choice(version)
    return _no_lock("--cuda_host_compiler", text, ["gcc-" + v for v in versions], "gcc")

host_compiler_flag = rule(
    doc = "A locked g++, as `gcc-14` or `14`; or `default`.",
    implementation = _host_compiler_impl,
    build_setting = config.string(flag = True),
)

def _pythons_impl(ctx):
    asked = [v for v in ctx.build_setting_value.replace(",", " ").replace(";", " ").split(" ") if v]
    if not asked or [version for version in asked if version not in PYTHON_VERSIONS]:
        valid = ", ".join(PYTHON_VERSIONS)
        fail("--pybind11_pythons: '%s' is not a list out of %s" % (ctx.build_setting_value, valid))
    return [FlagInfo(value = asked)]

pythons_flag = rule(
    doc = "The Python versions for which pybind11 modules are built.",
    implementation = _pythons_impl,
    build_setting = config.string(flag = True),
)

def _flag_has_impl(ctx):
    listed = ctx.attr.item in ctx.attr.flag[FlagInfo].value
    return [config_common.FeatureFlagInfo(value = "yes" if listed else "no")]

flag_has = rule(
    doc = "Lets a `config_setting` ask whether a flag's list has an item: `yes` or `no`.",
    implementation = _flag_has_impl,
    attrs = {
        "flag": attr.label(doc = "The flag.", providers = [FlagInfo]),
        "item": attr.string(doc = "The item."),
    },
)

def _plain_impl(ctx):
    return [FlagInfo(value = ctx.build_setting_value)]

text_flag = rule(
    doc = "Any text.",
    implementation = _plain_impl,
    build_setting = config.string(flag = True),
)

repeated_flag = rule(
    doc = "A list, with an item for each use of the flag.",
    implementation = _plain_impl,
    build_setting = config.string_list(flag = True, repeatable = True),
)
