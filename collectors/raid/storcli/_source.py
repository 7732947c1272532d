"""Running storcli or perccli on a server."""

from collectors.raid.storcli._parser import parse_storcli
from collectors.raid.storcli._parts import SOURCE
from collectors.records import CollectionError, Report
from collectors.sources import ServerSource
from collectors.text import excerpt
from collectors.transports import CommandResult

_QUESTIONS = (
    "/call show all",
    "/call/vall show all",
    "/call/eall/sall show all",
    "/call/sall show all",
    "/call/eall/sall show rebuild",
)
_ABSENT = "not installed"


def _parse_reply(result: CommandResult) -> Report:
    if result.stdout.strip() == _ABSENT:
        return Report(complete={SOURCE})
    # The exit status says nothing: a card without volumes fails to list them.
    answers = result.stdout.count('"Controllers"')
    if not answers:
        raise CollectionError(f"the RAID tool gave no JSON: {excerpt(result.stderr or result.stdout)}")
    report = parse_storcli(result.stdout, "output")
    if answers < len(_QUESTIONS):
        report.warn("output", None, f"only {answers} of {len(_QUESTIONS)} commands answered: {excerpt(result.stderr)}")
    if not report.notices:
        report.complete.add(SOURCE)
    elif not report.records:
        raise CollectionError(str(report.notices[0]))
    else:
        # A drive without its serial number would pass for a new one in the same slot.
        report.records = [
            each
            for each in report.records
            if each.kind != "disk"
            or each.id.keys() & {"wwn", "serial"}
            or each.values.get("status", "optimal") != "optimal"
        ]
    return report


def _source(name: str, lock_path: str) -> ServerSource:
    program = f"/opt/MegaRAID/{name}/{name}64"
    # Without `nolog` the tool writes a log into the working folder.
    commands = tuple((program, *question.split(), "J", "nolog") for question in _QUESTIONS)

    def command(sudo: str) -> str:
        calls = "; ".join(sudo + " ".join(words) for words in commands)
        return f"if [ -e {program} ]; then {calls}; exit 0; else echo {_ABSENT}; fi"

    return ServerSource(
        name,
        command,
        lock_path,
        _parse_reply,
        privileged=commands,
        programs=((program, name),),
        by_default=False,
        least_interval=300,
        heavy=True,
    )


STORCLI = _source("storcli", "/proc/misc")
PERCCLI = _source("perccli", "/proc/swaps")
