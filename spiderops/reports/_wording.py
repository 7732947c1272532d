"""A report's content in words, the same for its HTML and its PDF."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

from spiderops.slowdisks.sparklines import Sparkline, sparkline

Content = dict[str, Any]

COLUMNS = ("#", "Where", "Disk", "Why", "Week against its peers", "Errors", "OST should regain", "Just before pulling")
_REASONS = {"failed": "Failed", "predicted": "Predicts its failure"}
_ADVICE = {
    "enclosure": "Check its I/O modules and cables",
    "controller": "Check its cache, its ports and its load",
    "path": "Check the cable and the ports between them",
    "model": "Raise it with the vendor",
    "firmware": "Ask the vendor for other firmware",
}


@dataclass(frozen=True)
class Row:
    #: The lines of each cell, for the columns before the chart and those after it.
    before: list[list[str]]
    chart: Sparkline | None
    after: list[list[str]]


def title(content: Content) -> str:
    return f"Disks to replace at {content['site']}, {content['time'][:10]}"


def summary(content: Content) -> list[str]:
    lines, disks, osts = content["lines"], content["bins"]["disk"], content["bins"]["ost"]
    urgent = sum(line["reason"] != "slow" for line in lines)
    sentences = [
        f"{urgent} failed or failing and {len(lines) - urgent} slow disks are to be replaced.",
        f"Disks: {_counts(disks)}. OSTs: {_counts(osts)}.",
        f"Made at {content['time']} from the week up to {content['judged_at'] or 'now'}. A printout ages: "
        "run each line's command just before pulling its disk, and pull only if it answers PULL.",
    ]
    return ["This site is simulated.", *sentences] if content["simulated"] else sentences


def parts(content: Content) -> list[str]:
    return [
        f"{part['kind'].capitalize()} {part['name']} is {part['slower_by']:.0%} slow, over {part['disks']:,} disks. "
        f"{_ADVICE[part['kind']]}."
        for part in content["parts"]
    ]


def done(content: Content) -> list[str]:
    return [
        f"{each['slot__name']}: {each['disk__name']} ({_share(each['before'])}) was replaced by "
        f"{each['new_disk__name']} ({_share(each['after'])}); {each['status']}."
        for each in content["done"]
    ]


def charts(content: Content) -> list[tuple[str, list[tuple[str, int]]]]:
    """Each bar chart's title, and its labels and counts."""
    # Counted back from the newest day, a week apart once there are many.
    trend = content["trend"][::-1][:: 1 if len(content["trend"]) <= 13 else 7][::-1]
    return [
        ("Disks by time against their peers, up to", [(each["up_to"], each["count"]) for each in content["histogram"]]),
        ("Slow disks over time", [(each["day"][5:], each["slow"]) for each in trend]),
    ]


def sections(content: Content) -> list[tuple[str, list[Row]]]:
    def heading(line: Content) -> str:
        if line["reason"] != "slow":
            return "First: failed and failing disks"
        if line["batch"] is None:
            return "Held back"
        if line["batch"] == 1:
            return f"Batch 1: one disk of a group, and at most {content['rebuilds_per_array']} rebuilds an array"
        return f"Batch {line['batch']}: once the earlier rebuilds on the array have finished"

    return [(text, [_row(line) for line in lines]) for text, lines in groupby(content["lines"], heading)]


def _row(line: Content) -> Row:
    why = [_REASONS.get(line["reason"]) or f"{_share(line['slower_by'])}, {line['pattern'] or 'slow'}"]
    if line["latency_ms"] and line["peer_latency_ms"]:
        why += [f"{line['latency_ms']:.2f} ms against {line['peer_latency_ms']:.2f} ms", f"since {line['since'][:10]}"]
    errors = [
        f"{line[name]:,} {name.removesuffix('_errors')}"
        for name in ("unrecovered_errors", "timeouts", "recovered_errors", "retries")
        if line[name]
    ]
    no_errors = "not reported" if line["unrecovered_errors"] is None else "none"
    regain = [] if line["regain"] is None else [f"{line['regain']:.0%}"]
    if line["regain_bytes_per_second"]:
        regain.append(f"{line['regain_bytes_per_second'] / 1e6:,.0f} MB/s at its peak")
    waiting = [f"Wait for {line['waits_for']}."] if line["waits_for"] and line["batch"] is None else []
    return Row(
        [
            [str(line["rank"])],
            [
                f"{line['enclosure']} slot {line['slot']}",
                line["raid_group"] or "in no group",
                ", ".join(line["osts"][:3]),
            ],
            [line["serial"], line["model"] or "", f"firmware {line['firmware'] or 'unknown'}"],
            why,
        ],
        sparkline(line["ratios"]),
        [errors or [no_errors], regain, [line["recheck"], *waiting, f"Status: {line['status']}"]],
    )


def _counts(bins: dict[str, int]) -> str:
    return ", ".join(f"{bins[name]:,} {name}" for name in ("ok", "watch", "slow", "undecided"))


def _share(share: float | None) -> str:
    return "not measured" if share is None else f"{share:+.1%}"
