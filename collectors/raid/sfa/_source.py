"""Any CIM-XML reply of an SFA, and polling one. Only GetInstance and EnumerateInstances are sent."""

import re
from collections.abc import Iterable
from functools import partial

from collectors._repeats import Repeats
from collectors.raid.sfa import _cimxml, _inventory, _statistics
from collectors.raid.sfa._join import join_sfa
from collectors.raid.sources import ControllerSource, Web
from collectors.records import CollectionError, Report
from collectors.transports import RefusedRequest

_START = re.compile(r"<CIM\s[^<>]{0,200}CIMVERSION=|<CIM\s+CIMVERSION=")
# Not every model has these. A controller that says so has still told all there is.
_OPTIONAL = ("DDN_SFAUPS", "DDN_SFAPresentation", "DDN_SFAFan", "DDN_SFATemperatureSensor")
_REPEATS = Repeats()
_NO_SUCH_CLASS = re.compile(r'<ERROR\s[^<>]{0,2000}?CODE="[57]"')


def looks_like_sfa(text: str) -> bool:
    head = text[:8192]
    return bool(_START.search(head)) and ("CLASSNAME=" not in head or "DDN_SFA" in head)


def parse_sfa(text: str, file: str = "reply") -> Report:
    report, volumes = Report(), []
    for xml, line in _cimxml.instance_texts(text, file, report):
        if records := _REPEATS.recall(xml):
            report.records += records
            continue
        notices = len(report.notices)
        if not (each := _cimxml.read_instance(xml, file, line, report)):
            continue
        index = 0 if each.class_name == "DDN_SFAStorageSystem" else each.number("Index")
        if index is None:
            each.warn("has no Index")
        elif each.class_name in _inventory.READERS:
            report.records.append(_inventory.READERS[each.class_name](each, index))
            if len(report.notices) == notices:
                _REPEATS.remember(xml, report.records[-1:])
        elif each.class_name == _statistics.VOLUME_CLASS:
            report.records += _statistics.volume(each, index)
            volumes.append(each)
        elif each.class_name == _statistics.DISK_CLASS:
            report.records.append(_statistics.disk(each, index))
        else:
            each.warn("not a class that SpiderOps reads")
    if not report.notices:
        # A sum that lacks a volume would look like a reset.
        report.records += _statistics.controllers(volumes)
    return report


def _ask(classes: Iterable[str], web: Web, deadline: float) -> Report:
    report = Report()
    for class_name in classes:
        try:
            reply = web.post(*_cimxml.request(class_name), deadline)
        except CollectionError as error:
            only_this_class = isinstance(error, RefusedRequest) and error.status in (400, 404, 500, 501)
            if not only_this_class and not report.records:
                raise
            report.warn(class_name, None, str(error))
            if not only_this_class:
                break
        else:
            if not (class_name in _OPTIONAL and _NO_SUCH_CLASS.search(reply)):
                report.extend(parse_sfa(reply, class_name))
    if report.notices and not report.records:
        raise CollectionError(str(report.notices[0]))
    return report


def _collect(classes: Iterable[str], sources: set[str], web: Web, deadline: float, _system_id: str | None) -> Report:
    report = _ask(classes, web, deadline)
    knows_jobs = not any(notice.file == "DDN_SFAJob" for notice in report.notices)
    joined = join_sfa(report.records, knows_jobs=knows_jobs)
    # Under its index alone, a disk whose inventory was spoiled would become a second disk.
    is_spoiled = any(notice.file == "DDN_SFADiskDrive" for notice in report.notices)
    report.records = [
        each
        for each in joined
        if each.source in sources and not (is_spoiled and each.kind == "disk" and "serial" not in each.id)
    ]
    for each in report.records if is_spoiled else ():
        each.values.pop("spares", None)
    report.complete = set() if report.notices else set(sources)
    return report


_VOLUMES = [_statistics.VOLUME_CLASS]

SFA = (
    ControllerSource("ddn-sfa-health", partial(_collect, _inventory.READERS, {_inventory.SOURCE}), "health", 60),
    ControllerSource(
        "ddn-sfa-volumes",
        partial(_collect, _VOLUMES, {_statistics.VOLUME_SOURCE, _statistics.CONTROLLER_SOURCE}),
        "traffic",
    ),
    ControllerSource("ddn-sfa-histograms", partial(_collect, _VOLUMES, {_statistics.HISTOGRAM_SOURCE}), "histograms"),
    ControllerSource(
        "ddn-sfa-disks",
        partial(_collect, ["DDN_SFADiskDrive", _statistics.DISK_CLASS], {_statistics.DISK_SOURCE}),
        "disk_latency",
        600,
    ),
)
