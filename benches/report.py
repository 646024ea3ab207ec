"""What the sections found, as Markdown."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Target:
    what: str
    measured: str
    target: str
    is_met: bool


@dataclass(frozen=True)
class Findings:
    targets: list[Target]
    details: list[str]
    # Checks that failed. With any, the programs did different work and the section's figures prove nothing.
    faults: list[str] = field(default_factory=list)
    chart_seconds: dict[str, float] = field(default_factory=dict)
    # Targets that the report opens with, in a table of their own.
    main_targets: list[Target] = field(default_factory=list)


def at_most(what: str, value: float, limit: float, form: str) -> Target:
    return Target(what, form.format(value), f"at most {form.format(limit)}", value <= limit)


def at_least(what: str, value: float, limit: float, form: str) -> Target:
    return Target(what, form.format(value), f"at least {form.format(limit)}", value >= limit)


def progress(message: str) -> None:
    print(message, file=sys.stderr)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def render(setting: str, sections: Mapping[str, Findings]) -> str:
    blocks = [
        *_target_table("main target", sections.values(), lambda found: found.main_targets),
        *_target_table("what", sections.values(), lambda found: found.targets),
        setting,
    ]
    for name, found in sections.items():
        blocks += [f"## {name}", *found.details, *(f"**Check failed:** {fault}" for fault in found.faults)]
    return "\n\n".join(blocks)


def _target_table(title: str, sections: Iterable[Findings], pick: Callable[[Findings], list[Target]]) -> list[str]:
    """One table, or none if it would have no rows."""
    rows = [
        [target.what, target.measured, target.target, "void" if found.faults else "met" if target.is_met else "missed"]
        for found in sections
        for target in pick(found)
    ]
    return [markdown_table([title, "measured", "target", "result"], rows)] if rows else []
