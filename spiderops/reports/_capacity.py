"""The report's section on capacity: as plain data, and in words."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from spiderops.capacity._listings import Refusal
from spiderops.capacity._outlook import outlooks
from spiderops.capacity._owners import describe_owner, owners
from spiderops.capacity._purge_plans import purge_plan
from spiderops.capacity._wording import size_text
from spiderops.capacity.models import Listing
from spiderops.site import Site

_NAMED = 3
_NOTABLE_SHARE = 0.8


def capacity_content(site: Site, now: datetime) -> list[dict[str, Any]]:
    return [
        each.model_dump(mode="json")
        | {
            "growing": _named(owners(each.name, "user", "growth").filter(growth__week_bytes__gt=0)),
            "near_limit": _named(owners(each.name, None, "limit").filter(limit_share__gte=_NOTABLE_SHARE)),
            "purge": _purge(each.name, site, now),
        }
        for each in outlooks()
    ]


def _named(rows: Any) -> list[dict[str, Any]]:
    return [describe_owner(row).model_dump(mode="json") for row in rows[:_NAMED]]


def _purge(filesystem: str, site: Site, now: datetime) -> dict[str, Any] | None:
    if not (listing := Listing.objects.filter(filesystem=filesystem).first()):
        return None
    try:
        return purge_plan(listing, site, now).model_dump(mode="json", include={"bytes", "files", "fullness_after"})
    except Refusal as error:
        return {"refusal": str(error)}


def capacity_sections(content: dict[str, Any]) -> list[tuple[str, list[str]]]:
    """A heading and sentences for each file system."""
    return [(f"Capacity of {each['name']}", list(_sentences(each))) for each in content.get("capacity", ())]


def _sentences(filesystem: dict[str, Any]) -> Iterator[str]:
    if space := filesystem["space"]:
        amounts = f"{size_text(space['used'])} of {size_text(space['usable'])}"
        yield f"Space: {space['fullness']:.1%} used ({amounts}) at {filesystem['read_at']}. {_outlook(space)}"
    if inodes := filesystem["inodes"]:
        yield f"Inodes: {inodes['fullness']:.1%} used. {_outlook(inodes)}"
    if spread := filesystem["imbalance"]:
        yield f"OSTs are from {spread['lowest']:.1%} to {spread['highest']:.1%} full ({spread['fullest']})."
    if growing := filesystem["growing"]:
        gains = (f"user {each['owner']} by {size_text(each['growth']['week_bytes'])}" for each in growing)
        yield f"Grew most this week: {', '.join(gains)}."
    if near := filesystem["near_limit"]:
        shares = (f"{each['type']} {each['owner']} at {each['limit_share']:.0%}" for each in near)
        yield f"Nearest to a quota limit: {', '.join(shares)}."
    if (purge := filesystem["purge"]) and "refusal" in purge:
        yield f"No purge plan: {purge['refusal']}."
    elif purge:
        after = "" if purge["fullness_after"] is None else f", and leave it {purge['fullness_after']:.1%} full"
        yield f"A purge would free {size_text(purge['bytes'])} in {purge['files']:,} files{after}."


def _outlook(gauge: dict[str, Any]) -> str:
    sentences = [f"It is past {mark['fullness']:.0%}." for mark in gauge["marks"] if mark["is_reached"]][-1:]
    dates = [
        f"It should reach {mark['fullness']:.0%} about {mark['expected']} "
        f"({mark['earliest']} to {mark['latest'] or 'over a year'})."
        for mark in gauge["marks"]
        if mark["expected"]
    ]
    nothing = "A forecast needs a week of history." if gauge["daily_trend"] is None else "No mark is due within a year."
    return " ".join(sentences + (dates or [nothing]))
