"""What `wrap` tells the user: the compiles that it took, and why it left the others."""

from __future__ import annotations

from dataclasses import dataclass, field

from cubinet.wrap import command

_SHOWN_REASONS = 10


@dataclass
class Tally:
    taken: int = 0
    declined: dict[str, list[str]] = field(default_factory=dict)
    """The sources of the commands that ran as they were, by the reason."""

    def decline(self, reason: object, words: list[str]) -> None:
        self.declined.setdefault(str(reason), []).append(command.source_among(words))

    def render(self) -> str:
        others = sum(map(len, self.declined.values()))
        if not (total := self.taken + others):
            return "the command compiled nothing"
        lines = [f"took {self.taken} of {total} compile{'s' * (total != 1)}"]
        if others:
            lines[0] += f"; {others} ran as the build wrote {'it' if others == 1 else 'them'}:"
        commonest = sorted(self.declined.items(), key=lambda item: -len(item[1]))
        for reason, (first, *rest) in commonest[:_SHOWN_REASONS]:
            lines.append(f"  {first}{f' and {len(rest)} more' * bool(rest)}: the command {reason}")
        if rare := commonest[_SHOWN_REASONS:]:
            lines.append(f"  {sum(len(sources) for _, sources in rare)} more had other reasons")
        return "\n".join(lines)
