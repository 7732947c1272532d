"""`check_spiderops_raid`: the RAID in this server: mdraid, ZFS, and Broadcom's and Dell's cards."""

from collectors.raid import SERVER_SOURCES
from collectors.records import Record
from nagios_checks._server import Survey, run_survey, server_parser

__all__ = ["main"]

_HOLDS_DATA = ("array", "controller", "raid_group", "volume", "disk")
_BROKEN = ("failed", "degraded", "removed", "unresponsive", "offline", "inactive")
_SIGNS = {
    "data_lost": ("critical", "has lost data"),
    "failure_predicted": ("warning", "predicts its own failure"),
    "path_lost": ("warning", "has lost a path"),
}

_SOURCES = [each for each in SERVER_SOURCES if each.name != "zfs-latency"]


def main(argv: list[str] | None = None) -> None:
    parser = server_parser("raid", "Check the RAID in this server.", sudo=True)
    choices = [each.name for each in _SOURCES]
    text = "must be there, and no other is read; may be repeated (default: whichever the server has)"
    parser.add_argument("--source", action="append", default=[], choices=choices, help=text)
    run_survey("raid", "RAID parts", _judge, parser.parse_args(argv))


def _judge(survey: Survey) -> None:
    wanted = survey.arguments.source
    for source in (each for each in _SOURCES if each.name in wanted or not wanted):
        parts = [each for each in survey.read(source) if "status" in each.values]
        if wanted and not parts:
            survey.found("unknown", f"{source.name} has no RAID here")
        survey.checked += len(parts)
        # Disks come first, since the headline should name the part to replace.
        for part in sorted(parts, key=lambda each: each.kind != "disk"):
            if fault := _fault(part):
                survey.found(fault[0], f"{source.name} {_name(part)} {fault[1]}{_progress(part)}")


def _fault(part: Record) -> tuple[str, str] | None:
    values, status = part.values, part.values["status"]
    reason = f": {values['reason']}" if "reason" in values else ""
    if status in _BROKEN:
        return "critical" if part.kind in _HOLDS_DATA else "warning", f"is {status}{reason}"
    for sign, fault in _SIGNS.items():
        if values.get(sign):
            return fault
    if status != "optimal":
        return "warning", f"is in state {status}{reason}"
    if values.get("write_cache_enabled") and values.get("write_cache_active") is False:
        return "warning", "writes through, though it is set to write back"
    return None


def _name(part: Record) -> str:
    names = part.id
    own = names.get("name") or names.get("device") or names.get("reference") or names.get("subsystem", "")
    places = [f"{key} {names[key]}" for key in ("serial", "slot", "pool", "group") if names.get(key, own) != own]
    kind = "pool" if part.kind == "array" and "pool" in names else part.kind.replace("_", " ")
    return f"{kind} {own}" + (f" ({', '.join(places)})" if places else "")


def _progress(part: Record) -> str:
    percent = part.values.get("progress_percent")
    return f", {part.values.get('action', 'at work')} at {percent:.0f}%" if isinstance(percent, int | float) else ""


if __name__ == "__main__":
    main()
