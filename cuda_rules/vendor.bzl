"""What the rules of a vendor are made of. It is for cubinet's own vendors, and may change.

The functions that make rules take a `vendor`, which is a struct with these fields:

- `pipeline`: its portable module, as `cubinet.vendors.interface.Pipeline` describes it.
- `toolchain_type`: the label of its toolchain type.
- `language`: that of its own sources, which is also their extension.
- `attrs`: its own attributes. `_archs` must name its flag that gives `GencodesInfo`.
- `unit_fields`: a function of a rule's context that gives `copts` and its other fields of a unit.
"""

load("//cuda_rules/private:providers.bzl", _FlagInfo = "FlagInfo")
load("//cuda_rules/private:variants.bzl", _encode_matrix = "encode_matrix")
load("//cuda_rules/private/repositories:hub.bzl", _declare_toolchains = "declare_toolchains")
load("//cuda_rules/private/rules:binding.bzl", _with_installed_torch = "with_installed_torch")
load("//cuda_rules/private/rules:flags.bzl", _archs_flag_rule = "archs_flag_rule", _version_flag_rule = "version_flag_rule")
load("//cuda_rules/private/rules:generator.bzl", _generator_rule = "generator_rule")
load("//cuda_rules/private/rules:images.bzl", _images_rule = "images_rule")
load("//cuda_rules/private/rules:library.bzl", _library_rule = "library_rule")
load("//cuda_rules/private/rules:module.bzl", _module_rule = "module_rule")
load("//cuda_rules/private/rules:objects.bzl", _object_rule = "object_rule")
load("//cuda_rules/private/rules:toolchain.bzl", _toolchain_rule = "toolchain_rule", _toolkit_rule = "toolkit_rule")

FlagInfo = _FlagInfo
archs_flag_rule = _archs_flag_rule
declare_toolchains = _declare_toolchains
encode_matrix = _encode_matrix
generator_rule = _generator_rule
images_rule = _images_rule
library_rule = _library_rule
module_rule = _module_rule
object_rule = _object_rule
toolchain_rule = _toolchain_rule
toolkit_rule = _toolkit_rule
version_flag_rule = _version_flag_rule
with_installed_torch = _with_installed_torch
