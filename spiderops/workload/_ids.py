"""What an id in `job_stats` says. Sites build it from a job number, a program, a uid and a host, in many orders."""

import re
from dataclasses import dataclass

# Lustre cuts an id here, so its last field may be incomplete.
_LONGEST = 31
_NUMBERED = re.compile(r"(?:SLURM_JOB_?)?(?P<job>[0-9]+(?:[_+][0-9]+)?)(?:[.:@](?P<rest>.*))?", re.DOTALL)
_UID = "(?P<uid>[0-9]{1,10})"
_PROGRAMS = [
    re.compile(pattern)
    for pattern in (
        rf"[\w.-]+:(?P<program>[^:/]+):{_UID}",
        rf"(?P<program>.*)[.:]{_UID}",
        rf"(?P<program>.*?)[.:]{_UID}[.:][A-Za-z][\w.-]*",
    )
]


@dataclass(frozen=True)
class IdParts:
    #: What the scheduler would call it.
    job: str
    uid: int | None = None
    program: str | None = None


def parts_of(job_id: str) -> IdParts:
    """Only a number at the start is taken for a job's: the 1000 in `dd.1000` is a uid."""
    if found := _NUMBERED.fullmatch(job_id):
        uid = re.match(rf"{_UID}[.:]", found["rest"] or "")
        return IdParts(found["job"], int(uid["uid"]) if uid else None)
    for pattern in _PROGRAMS:
        if found := pattern.fullmatch(job_id):
            is_cut = found.end("uid") == len(job_id) and len(job_id.encode(errors="replace")) == _LONGEST
            return IdParts(job_id, None if is_cut else int(found["uid"]), found["program"] or None)
    return IdParts(job_id)
