"""The command-line flags. Each is parsed once, here, for all targets."""

load("@cubinet_toolchains//:data.bzl", "CUDA_VERSIONS", "PYTHON_VERSIONS")
load("//cuda_rules/private:gencodes.bzl", "parse_gencodes", "toolkit_targets")
load("//cuda_rules/private:providers.bzl", "FlagInfo", "GencodesInfo")

_DEFAULT_ARCHS = "8.0;8.9;9.0a;10.0f;12.0f+PTX"

def _archs_impl(ctx):
    cuda = ctx.attr.cuda_version[FlagInfo].value
    if ctx.build_setting_value == "default":
        gencodes, _ = parse_gencodes(_DEFAULT_ARCHS)
        return [GencodesInfo(gencodes = [g for g in gencodes if g.target in toolkit_targets(cuda)])]
    gencodes, error = parse_gencodes(ctx.build_setting_value, cuda)
    if error:
        fail("--cuda_archs: " + error)
    return [GencodesInfo(gencodes = gencodes)]

archs_flag = rule(
    doc = "A gencode list, or `default` for those of %s that the toolkit has." % _DEFAULT_ARCHS,
    implementation = _archs_impl,
    build_setting = config.string(flag = True),
    attrs = {"cuda_version": attr.label(doc = "The flag that picks the toolkit.")},
)

def _cuda_version_impl(ctx):
    text = ctx.build_setting_value.strip().lower()
    for version in CUDA_VERSIONS:
        if text in (version, "cu" + version.replace(".", "")) or text.startswith(version + "."):
            return [FlagInfo(value = version), config_common.FeatureFlagInfo(value = version)]
    fail("--cuda_version: there is no lock for '%s'; use %s" % (text, ", ".join(CUDA_VERSIONS)))

cuda_version_flag = rule(
    doc = "One of the locked CUDA versions, as `12.8`, `12.8.1` or `cu128`.",
    implementation = _cuda_version_impl,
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
