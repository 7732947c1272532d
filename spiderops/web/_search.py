"""Finding a component or a job by whatever was pasted from a log, a label or another tool."""

import re
from dataclasses import dataclass

from spiderops.sql import execute
from spiderops.workload import finding
from spiderops.workload.jobs import JobInfo

MAX_LENGTH = 200

# `fs-OST0003_UUID`, and a client's `fs-OST0003-osc-ffff8800`.
_TARGET = re.compile(r"(.+?-(?:OST|MDT)[0-9a-f]{4})[-_:].*", re.IGNORECASE)
# As udev, SCSI tools and the InfiniBand tools spell a WWN or GUID. multipath puts a 3 before it.
_HEX = re.compile(r"(?:wwn-|scsi-|naa\.|eui\.)?(?:0x)?(?:3(?=[0-9a-f]{16}$|[0-9a-f]{32}$))?([0-9a-f]{8,})")


@dataclass(frozen=True)
class SearchHit:
    id: int
    kind: str
    name: str
    #: Its name, key, serial or WWN is just what was asked for.
    exact: bool
    retired: bool
    #: A disk's slot, a target's server, a NID's host, or what it is a part of.
    place: str | None


def find(text: str, limit: int, offset: int = 0) -> tuple[int, list[SearchHit]]:
    """How many match, and some of them, the best first. Retired components are found too."""
    text = text.strip().lower()
    if not text:
        return 0, []
    target, number = _TARGET.fullmatch(text), _HEX.fullmatch(text.replace(":", ""))
    spellings = {text, target[1] if target else text, number[1] if number else text}
    if number and len(number[1]) == 16:
        spellings.add(":".join(re.findall("....", number[1])))
    patterns = ["%" + re.sub(r"([\\%_])", r"\\\1", each) + "%" for each in spellings]
    names = "name, key, attributes->>'serial', attributes->>'wwn'"
    # The "C" collation spares the locale's rules, which are most of the time that this takes.
    rows = execute(
        f"""
        SELECT id, kind, name, exact, retired, (
            SELECT parent.name FROM inventory_link JOIN inventory_component parent ON parent.id = parent_id
            WHERE child_id = hit.id AND until IS NULL
            ORDER BY relation NOT IN ('in_slot', 'served_by'), relation <> 'part_of' LIMIT 1
        ), total
        FROM (
            SELECT id, kind, name, retired_at IS NOT NULL AS retired, count(*) OVER () AS total,
                string_to_array(lower(concat_ws(E'\\n', {names}) COLLATE "C"), E'\\n') && %(spellings)s::text[]
                    AND (kind <> 'lnet' OR lower(name) = %(text)s) AS exact
            FROM inventory_component
            WHERE lower(concat_ws(E'\\n', {names}) COLLATE "C") LIKE ANY(%(patterns)s::text[])
            ORDER BY exact DESC, retired, length(name), name COLLATE "C", id LIMIT %(limit)s OFFSET %(offset)s
        ) AS hit ORDER BY exact DESC, retired, length(name), name COLLATE "C", id
        """,
        {"text": text, "spellings": list(spellings), "patterns": patterns, "limit": limit, "offset": offset},
    )
    if not rows and offset:
        return find(text, 1)[0], []
    return (rows[0][-1] if rows else 0), [SearchHit(*row[:-1]) for row in rows]


def find_jobs(text: str, limit: int) -> list[tuple[JobInfo, str, bool]]:
    """Each with its page, and whether the text is its id."""
    return [(job, finding.page_of(job), finding.is_id_of(text, job)) for job in finding.search(text, limit)]
