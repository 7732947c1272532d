"""`check_spiderops_lustre`: Lustre's health on this node, its targets and its mounts."""

import os
import re
from pathlib import Path

from collectors.lustre import LUSTRE
from collectors.records import Record
from nagios_checks._server import Survey, names, run_survey, server_parser

__all__ = ["main"]

# INACTIVE only means that there was nobody to recover.
_SERVING = ("COMPLETE", "INACTIVE")
# The mount point itself is never touched, since that hangs while a server is away.
_MOUNTS = Path("/proc/self/mounts")


def main(argv: list[str] | None = None) -> None:
    parser = server_parser("lustre", "Check Lustre's health and mounts on this node.", sudo=True)
    add = parser.add_argument
    add("--target", action="append", default=[], metavar="NAME", help="must be mounted here; may be repeated")
    add("--min-targets", type=int, default=0, metavar="N", help="at least this many OSTs and MDTs must be")
    add("--mount", action="append", default=[], metavar="PATH", help="must be a Lustre mount; may be repeated")
    run_survey("lustre", "Lustre node, targets and mounts", _judge, parser.parse_args(argv))


def _judge(survey: Survey) -> None:
    records = survey.read(LUSTRE)
    _judge_health(survey, [each for each in records if each.kind == "host" and "health" in each.values])
    targets = {str(each.id.get("target")): each for each in records if each.kind in ("ost", "mdt", "mgt")}
    for name, target in targets.items():
        _judge_target(survey, name, target)
    if survey.is_whole:
        for name in survey.arguments.target:
            if name not in targets:
                survey.found("critical", f"{name} is not mounted here")
        if (count := sum(each.kind != "mgt" for each in targets.values())) < survey.arguments.min_targets:
            survey.found("critical", f"{count} of {survey.arguments.min_targets} targets are mounted")
    mounted = _mount_points() if survey.arguments.mount else set()
    for path in survey.arguments.mount:
        if os.path.normpath(path) not in mounted:
            survey.found("critical", f"Lustre is not mounted on {path}")
    survey.checked += len(targets) + len(survey.arguments.mount)


def _judge_health(survey: Survey, hosts: list[Record]) -> None:
    if not hosts and survey.is_whole:
        survey.found("critical", "Lustre is not running: there is no health_check")
    elif not hosts:
        survey.found("unknown", "Lustre's health could not be read")
    for host in hosts:
        survey.checked += 1
        if host.values["health"] != "healthy":
            devices = ", ".join(names(host.values.get("unhealthy_devices")))
            survey.found("critical", f"Lustre reports {host.values['health']}{devices and f': {devices}'}")


def _judge_target(survey: Survey, name: str, target: Record) -> None:
    values = target.values
    if (status := values.get("recovery_status", _SERVING[0])) not in _SERVING:
        back, expected = values.get("recovery_connected_clients"), values.get("recovery_expected_clients")
        progress = "" if back is None or expected is None else f", {back} of {expected} clients back"
        survey.found("warning", f"{name} is {status}{progress}")
    elif values.get("degraded"):
        survey.found("warning", f"{name} is marked degraded")


def _mount_points() -> set[str]:
    rows = (line.split(" ") for line in os.fsdecode(_MOUNTS.read_bytes()).split("\n"))
    points = (row[1] for row in rows if row[2:3] in (["lustre"], ["lustre_tgt"]))
    # The kernel writes a space as \040.
    return {re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), each) for each in points}


if __name__ == "__main__":
    main()
