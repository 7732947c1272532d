"""Output as people save it: from one server, or from many through pdsh or clush."""

from collections.abc import Callable
from dataclasses import replace

from collectors._sessions import by_host, plain
from collectors.formats import Format
from collectors.records import Report

_MAX_CHARACTERS = 32 * 2**20
# `multipath -v4 -ll` prints pages of debugging before its first map.
_HEAD = 2**20

#: Each host's own text, and the line in the file of each of its lines.
_Parts = dict[str, tuple[str, list[int]]]


def saved_format(name: str, recognises: Callable[[str], bool], parse: Callable[[str, str], Report]) -> Format:
    def parts_of(text: str) -> _Parts:
        parts = _by_host(text)
        return parts if any(recognises(own[:_HEAD]) for own, _ in parts.values()) else {}

    def recognises_saved(text: str) -> bool:
        head = plain(text[:_HEAD])
        return recognises(head) or bool(parts_of(head[: _HEAD // 16]))

    def parse_saved(text: str, file: str) -> Report:
        report = Report()
        if len(text) > _MAX_CHARACTERS:
            report.warn(file, None, f"larger than the limit of {_MAX_CHARACTERS // 2**20} MiB for {name} output")
            return report
        text = plain(text)
        parts = parts_of(text)
        for host, (own, numbers) in parts.items():
            found = parse(own, file)
            report.notices += [replace(each, line=each.line and numbers[each.line - 1]) for each in found.notices]
            for record in found.records:
                report.records.append(replace(record, id=record.id | {"host": host}) if len(parts) > 1 else record)
        return report if parts else parse(text, file)

    return Format(name, recognises_saved, parse_saved)


def _by_host(text: str) -> _Parts:
    hosts = by_host(enumerate(text.split("\n"), 1))
    return {host: ("\n".join(line for _, line in own), [at for at, _ in own]) for host, own in hosts.items() if host}
