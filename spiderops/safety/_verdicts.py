"""The answer to the question, and the wording that keeps it short."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from spiderops.safety._facts import Group

#: From best to worst. A known loss outranks a doubt, and a doubt may hide more than a known risk.
Verdict = Literal["safe", "risky", "unknown", "unsafe"]

_MAX_NAMES = 3
_SUMMARIES: dict[Verdict, str] = {
    "safe": "{} can be taken offline.",
    "risky": "Taking {} offline leaves no margin. Wait if you can.",
    "unknown": "Cannot tell whether {} can be taken offline. Treat it as unsafe.",
    "unsafe": "Do not take {} offline.",
}


@dataclass(frozen=True)
class Reason:
    verdict: Verdict
    #: Names only the first few of `groups` and `targets`.
    text: str
    groups: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rebuild:
    group: str
    targets: tuple[str, ...]


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    summary: str
    #: The worst first.
    reasons: tuple[Reason, ...]
    rebuilds: tuple[Rebuild, ...]


def conclude(subject: str, reasons: Iterable[Reason], groups: Iterable[Group]) -> Judgement:
    ranked = sorted(dict.fromkeys(reasons), key=lambda reason: -get_args(Verdict).index(reason.verdict))
    # Having nothing to say is no evidence of safety.
    ranked = ranked or [Reason("unknown", f"Nothing is known of what depends on {subject}.")]
    verdict = ranked[0].verdict
    if verdict != "safe":
        # Reassurance under a warning is noise at best.
        ranked = [reason for reason in ranked if reason.verdict != "safe"]
    rebuilds = tuple(Rebuild(group.name, _target_names([group])) for group in groups if group.rebuilding)
    return Judgement(verdict, _SUMMARIES[verdict].format(subject), tuple(ranked), rebuilds)


def about_groups(findings: Iterable[tuple[Verdict, str, Group]]) -> list[Reason]:
    """One reason for all the groups that share a finding. Its text says `{groups}` where their count goes."""
    shared: dict[tuple[Verdict, str], list[Group]] = {}
    for verdict, text, group in findings:
        shared.setdefault((verdict, text), []).append(group)
    reasons = []
    for (verdict, text), groups in shared.items():
        names = few([with_targets(group.name, _target_names([group])) for group in groups])
        # Not `format`: the text may quote a device.
        text = text.replace("{groups}", counted(len(groups), "RAID group"), 1)
        reasons.append(Reason(verdict, f"{text}: {names}.", tuple(each.name for each in groups), _target_names(groups)))
    return reasons


def about_targets(verdict: Verdict, text: str, names: Sequence[str]) -> list[Reason]:
    """No reason if there are no targets. The text says `{targets}` where their count goes."""
    text = text.replace("{targets}", counted(len(names), "target"), 1)
    return [Reason(verdict, f"{text}: {few(names)}.", targets=tuple(names))] if names else []


def with_targets(group: str, targets: Sequence[str]) -> str:
    return f"{group} ({few(targets)})" if targets else group


def few(names: Sequence[str]) -> str:
    if len(names) <= _MAX_NAMES + 1:
        return ", ".join(names)
    return f"{', '.join(names[:_MAX_NAMES])} and {len(names) - _MAX_NAMES} more"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _target_names(groups: Iterable[Group]) -> tuple[str, ...]:
    return tuple(sorted(target.name for group in groups for target in group.targets))
