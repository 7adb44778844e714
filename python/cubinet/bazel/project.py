"""Adds the flags that depend on this machine: where the rules are, and which GPUs it has."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from cubinet import vendors
from cubinet.bazel import bazelrc, home, installed_torch, links, rules
from cubinet.bazel.command_line import CommandLine
from cubinet.bazel.module_file import ModuleFile

# The commands that take every option of `build`.
_LIKE_BUILD = (*bazelrc.SECTIONS, "aquery", "clean", "cquery", "info", "print_action")


def complete(line: CommandLine, workspace: Path | None) -> CommandLine:
    """The command line with those flags. The user's bazelrc files and arguments outrank them."""
    if not workspace or not line.command:
        return line
    given = bazelrc.effective(workspace, line.words)
    module = ModuleFile(workspace)
    if line.command in (*bazelrc.SECTIONS, "aquery", "cquery"):
        if "cubinet" in module.dependencies() or workspace == rules.checkout():
            line = line.with_defaults(links.flags(workspace), line.command)
        line = line.with_overrides(installed_torch.flags(given))
        for vendor in vendors.NAMES:
            line = line.with_overrides(vendors.commands(vendor).replaced_flags(given))
    if "cubinet" not in module.dependencies() or module.overrides("cubinet"):
        return line
    # Bazel takes a module from the first registry that has it, so ours would hide the real ones.
    alone = module.dependencies() == ["cubinet"] and "registry" not in given
    return _with_rules(line, rules.folder(), bundled_registry=alone)


def _with_rules(line: CommandLine, root: Path, *, bundled_registry: bool) -> CommandLine:
    entries = list(bazelrc.lines(root / "cuda_rules/cubinet.bazelrc"))
    entries.append(["common", f"--override_module=cubinet={root}"])
    if bundled_registry:
        entries.append(["common", f"--registry={home.registry_url(root / 'cuda_rules/registry')}"])
    else:
        entries.remove(["common", "--lockfile_mode=off"])
    for section, *flags in reversed(entries):
        if section == "startup":
            line = replace(line, startup=(*flags, *line.startup))
        elif section not in ("build", "common"):
            line = line.with_defaults(flags, section)
        else:
            # An alias must be declared before the user's bazelrc uses it.
            line = line.with_defaults(flags, "always" if line.command in _LIKE_BUILD else "common")
    return line
