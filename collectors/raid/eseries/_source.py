"""Polling an E-Series array. Only GET requests are made."""

from functools import partial
from urllib.parse import quote

from collectors.raid.eseries import _inventory, _statistics
from collectors.raid.eseries._parser import parse_eseries
from collectors.raid.sources import ControllerSource, Web
from collectors.records import CollectionError, Report
from collectors.transports import RefusedRequest

# The web service embedded in an array knows that array as `1`. Behind a proxy the site file gives the id.
_EMBEDDED_ID = "1"

# Path: the record source that its reply belongs to.
_VOLUME_PATHS = {
    "/volume-statistics": _statistics.VOLUME_SOURCE,
    "/controller-statistics": _statistics.CONTROLLER_SOURCE,
}
_DISK_PATHS = {
    "": _inventory.SOURCE,
    "/hardware-inventory": _inventory.SOURCE,
    "/storage-pools": _inventory.SOURCE,
    "/volumes": _inventory.SOURCE,
    "/drive-statistics": _statistics.DISK_SOURCE,
}


def _collect(paths: dict[str, str], web: Web, deadline: float, system_id: str | None) -> Report:
    base = f"/devmgr/v2/storage-systems/{quote(system_id or _EMBEDDED_ID, safe='')}"
    report = Report(complete=set(paths.values()))
    for path, source in paths.items():
        try:
            part = parse_eseries(web.get(base + path, deadline), base + path)
        except CollectionError as error:
            # Repeating a wrong password would lock the account; an unreachable array stays unreachable.
            only_this_path = isinstance(error, RefusedRequest) and error.status not in (401, 403)
            if not only_this_path and not report.records:
                raise
            part = Report()
            part.warn(base + path, None, str(error))
        if part.notices:
            report.complete.discard(source)
        report.extend(part)
    _add_progress(report, web, base, deadline)
    if report.notices and not report.records:
        raise CollectionError(str(report.notices[0]))
    return report


def _add_progress(report: Report, web: Web, base: str, deadline: float) -> None:
    """Only groups with a volume at work are asked, so a healthy array pays nothing."""
    busy = {each.id.get("wwn"): each for each in report.records if each.values.get("action", "none") != "none"}
    wanted = {each.id.get("raid_group") for each in busy.values()}
    for group in report.records:
        if group.kind != "raid_group" or group.id.get("wwn") not in wanted:
            continue
        path = f"{base}/storage-pools/{quote(str(group.id.get('reference')), safe='')}/action-progress"
        try:
            reply = parse_eseries(web.get(path, deadline), path)
        except CollectionError as error:
            report.warn(path, None, str(error))
            return
        report.notices += reply.notices
        for each in reply.records:
            if each.id.get("wwn") in busy and "progress_percent" in each.values:
                busy[each.id["wwn"]].values["progress_percent"] = each.values["progress_percent"]


ESERIES = (
    ControllerSource("eseries-disks", partial(_collect, _DISK_PATHS), "health"),
    ControllerSource("eseries-volumes", partial(_collect, _VOLUME_PATHS), "traffic"),
)
