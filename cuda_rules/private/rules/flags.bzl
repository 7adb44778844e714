"""The command-line flags. Each is parsed once, here, for all targets."""

load("@cubinet_toolchains//:data.bzl", "COMPILERS", "PYTHON_VERSIONS", "TOOLKITS")
load("//cuda_rules/private:providers.bzl", "FlagInfo", "GencodesInfo")

def archs_flag_rule(vendor, read):
    """Makes the rule of a flag such as `--cuda_archs`.

    Args:
      vendor: see `//cuda_rules:vendor.bzl`.
      read: a function of the flag's text and a `Toolkit`, which gives each gencode with its source.

    Returns:
      The rule.
    """

    def implementation(ctx):
        toolchain = ctx.attr.toolkit[FlagInfo].value
        asked = vendor.pipeline.ask(read(ctx.build_setting_value, toolchain.toolkit), toolchain.toolkit)
        return [GencodesInfo(asked = asked, pipeline = vendor.pipeline, platform = toolchain.platform)]

    return rule(
        doc = "A gencode list.",
        implementation = implementation,
        build_setting = config.string(flag = True),
        attrs = {"toolkit": attr.label(doc = "A target of `toolkit_rule`, since a flag resolves no toolchain.")},
    )

def _choice(value):
    return [FlagInfo(value = value), config_common.FeatureFlagInfo(value = value)]

def _no_lock(flag, text, choices, kind):
    remedy = "use %s, or add one with `cubinet lock %s VERSION`" % (", ".join(choices), kind)
    fail("%s: there is no lock for '%s'; %s" % (flag, text, remedy))

def version_flag_rule(vendor, parse):
    """Makes the rule of a flag such as `--cuda_version`.

    Args:
      vendor: see `//cuda_rules:vendor.bzl`.
      parse: a function that gives a version in its canonical form, or "" for other text.

    Returns:
      The rule.
    """
    name = vendor.pipeline.NAME
    versions = TOOLKITS[name]["x86_64"] | TOOLKITS[name]["aarch64"]

    def implementation(ctx):
        text = ctx.build_setting_value.strip().lower()
        version = parse(text) or text
        return _choice(version) if version in versions else _no_lock("--%s_version" % name, text, versions, name)

    return rule(
        doc = "The version of a locked toolkit, or `local` for the installed one.",
        implementation = implementation,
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

def _torch_version_impl(ctx):
    value = ctx.build_setting_value.strip().lower()
    if value not in ("local", "locked"):
        fail("--torch_version: '%s' is neither `local` nor `locked`; name releases in `aten`" % ctx.build_setting_value)
    return _choice(value)

torch_version_flag = rule(
    doc = "Whether the installed torch takes the place of those that `aten` names.",
    implementation = _torch_version_impl,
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
