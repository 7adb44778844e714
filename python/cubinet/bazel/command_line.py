"""A Bazel command line, to which the launcher adds options without changing the user's."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

# The startup options whose value may be the next word.
_TAKES_VALUE = {
    "--bazelrc",
    "--connect_timeout_secs",
    "--digest_function",
    "--experimental_cgroup_parent",
    "--extra_classpath",
    "--failure_detail_out",
    "--host_jvm_args",
    "--install_base",
    "--invocation_policy",
    "--io_nice_level",
    "--local_startup_timeout_secs",
    "--macos_qos_class",
    "--max_idle_secs",
    "--output_base",
    "--output_user_root",
    "--server_javabase",
    "--server_jvm_out",
}


@dataclass(frozen=True)
class CommandLine:
    startup: tuple[str, ...]
    command: str | None
    options: tuple[str, ...] = ()
    """Options and targets, up to `--`."""
    rest: tuple[str, ...] = ()
    """`--` and what follows it."""

    @classmethod
    def parse(cls, words: list[str]) -> CommandLine:
        at = 0
        while at < len(words) and words[at].startswith("-"):
            at += 2 if words[at] in _TAKES_VALUE else 1
        if at >= len(words):
            return cls(tuple(words), None)
        end = words.index("--", at) if "--" in words[at:] else len(words)
        return cls(tuple(words[:at]), words[at], tuple(words[at + 1 : end]), tuple(words[end:]))

    @property
    def words(self) -> list[str]:
        command = [] if self.command is None else [self.command]
        return [*self.startup, *command, *self.options, *self.rest]

    def with_defaults(self, flags: Iterable[str], section: str = "always") -> CommandLine:
        """Adds flags as if a bazelrc had them in a section, so that they are only defaults.

        `--default_override` is how Bazel's client passes the lines of bazelrc files to its server.
        Bazel applies `always` before `common` and `build`, so the user's files and arguments win.
        """
        lines = [f"--default_override=0:{section}={flag}" for flag in flags]
        return replace(self, options=(*lines, *self.options)) if self.command else self

    def with_overrides(self, flags: Iterable[str]) -> CommandLine:
        return replace(self, options=(*self.options, *flags))
