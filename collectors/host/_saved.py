"""Output as people save it: from one server, or from many through pdsh or clush."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from collectors.formats import Format
from collectors.records import Report

_MAX_CHARACTERS = 32 * 2**20
# `multipath -v4 -ll` prints pages of debugging before its first map.
_HEAD = 2**20
_PREFIXED = re.compile(r"(?P<host>\w[\w.-]{0,252}):(?: (?P<rest>.*))?")

#: Each host's own text, and the line in the file of each of its lines.
_Parts = dict[str, tuple[str, list[int]]]


def saved_format(name: str, recognises: Callable[[str], bool], parse: Callable[[str, str], Report]) -> Format:
    def parts_of(text: str) -> _Parts:
        parts = _by_host(text)
        return parts if any(recognises(own[:_HEAD]) for own, _ in parts.values()) else {}

    def recognises_saved(text: str) -> bool:
        head = _plain(text[:_HEAD])
        return recognises(head) or bool(parts_of(head[: _HEAD // 16]))

    def parse_saved(text: str, file: str) -> Report:
        report = Report()
        if len(text) > _MAX_CHARACTERS:
            report.warn(file, None, f"larger than the limit of {_MAX_CHARACTERS // 2**20} MiB for {name} output")
            return report
        text = _plain(text)
        parts = parts_of(text)
        for host, (own, numbers) in parts.items():
            found = parse(own, file)
            report.notices += [replace(each, line=each.line and numbers[each.line - 1]) for each in found.notices]
            for record in found.records:
                report.records.append(replace(record, id=record.id | {"host": host}) if len(parts) > 1 else record)
        return report if parts else parse(text, file)

    return Format(name, recognises_saved, parse_saved)


def _plain(text: str) -> str:
    """multipath prints in bold on a terminal, and mail turns spaces into ones that do not break."""
    return re.sub(r"\x1b\[[0-9;]{0,20}m", "", text).replace("\xa0", " ")


def _by_host(text: str) -> _Parts:
    """Nothing unless all lines have a `host: ` prefix, but for a prompt or a title."""
    lines: dict[str, dict[int, str]] = defaultdict(dict)
    prefixed = others = 0
    for number, line in enumerate(text.split("\n"), 1):
        if found := _PREFIXED.fullmatch(line):
            prefixed += 1
            # clush reports failures under its own name.
            if found["host"] != "clush":
                lines[found["host"]][number] = found["rest"] or ""
        elif line.strip():
            others += 1
            if others > 4 + prefixed // 10:
                return {}
    return {host: ("\n".join(own.values()), list(own)) for host, own in lines.items()} if prefixed >= others else {}
