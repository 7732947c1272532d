"""The two requests of CIM-XML that only read, and their replies."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree

from collectors.records import Report
from collectors.text import count, excerpt

_REQUEST = (
    '<?xml version="1.0" encoding="utf-8" ?><CIM CIMVERSION="2.0" DTDVERSION="2.0">'
    '<MESSAGE ID="1001" PROTOCOLVERSION="1.0"><SIMPLEREQ><IMETHODCALL NAME="{method}">'
    '<LOCALNAMESPACEPATH><NAMESPACE NAME="root"/><NAMESPACE NAME="ddn"/></LOCALNAMESPACEPATH>'
    "{parameter}</IMETHODCALL></SIMPLEREQ></MESSAGE></CIM>"
)
_TAG = re.compile(r"<INSTANCE\s|</INSTANCE>")
_ERROR = re.compile(r"<ERROR\s([^<>]{0,2000})")
_MAX_INSTANCE_CHARACTERS = 2**20


def request(class_name: str) -> tuple[str, dict[str, str]]:
    """The body and the headers that ask for every instance of a class."""
    if class_name == "DDN_SFAStorageSystem":
        method, parameter = "GetInstance", f'"InstanceName"><INSTANCENAME CLASSNAME="{class_name}"/>'
    else:
        method, parameter = "EnumerateInstances", f'"ClassName"><CLASSNAME NAME="{class_name}"/>'
    headers = {
        "Accept": "application/xml",
        "Content-Type": 'application/xml; charset="utf-8"',
        "CIMOperation": "MethodCall",
        "CIMMethod": method,
        "CIMObject": "root/ddn",
    }
    return _REQUEST.format(method=method, parameter=f"<IPARAMVALUE NAME={parameter}</IPARAMVALUE>"), headers


@dataclass(slots=True)
class Instance:
    class_name: str
    #: A null property has no values, and a plain one has one.
    properties: dict[str, list[str]]
    file: str
    line: int
    report: Report

    def warn(self, message: str) -> None:
        self.report.warn(self.file, self.line, f"{excerpt(self.class_name)}: {message}")

    def text(self, *names: str) -> str | None:
        return next((value[:200] for name in names for value in self.properties.get(name, ()) if value), None)

    def flag(self, name: str) -> bool | None:
        text = self.text(name)
        if text and text.upper() not in ("TRUE", "FALSE"):
            self.warn(f"{name} is neither TRUE nor FALSE: {excerpt(text)}")
            return None
        return text.upper() == "TRUE" if text else None

    def counts(self, name: str) -> list[int] | None:
        texts = self.properties.get(name, [])
        numbers = [number for number in map(count, texts) if number is not None]
        if len(numbers) < len(texts) and any(texts):
            self.warn(f"{name} is not a count: {excerpt(' '.join(texts))}")
            return None
        return numbers or None

    def number(self, name: str) -> int | None:
        """A counter has a part for each controller, and they are added."""
        numbers = self.counts(name)
        return sum(numbers) if numbers else None


def instance_texts(text: str, file: str, report: Report) -> Iterator[tuple[str, int]]:
    """With their lines. Each is parsed on its own: a flaw costs only that one, and no DTD or entity is ever read."""
    start, line, counted = None, 1, 0
    for tag in _TAG.finditer(text):
        opening, start = start, None if tag[0].startswith("</") else tag.start()
        if opening is None and start is not None:
            continue
        position = tag.start() if opening is None else opening
        line, counted = line + text.count("\n", counted, position), position
        if opening is None or start is not None:
            report.warn(file, line, "an INSTANCE lacks its start or its end")
        elif tag.end() - opening > _MAX_INSTANCE_CHARACTERS:
            report.warn(file, line, "an INSTANCE is past the limit of 1 MiB")
        else:
            yield text[opening : tag.end()], line
    if error := _ERROR.search(text):
        report.warn(file, text.count("\n", 0, error.start()) + 1, f"refused: {excerpt(html.unescape(error[1]))}")
    elif start is not None or "</CIM>" not in text or "<IMETHODRESPONSE" not in text:
        report.warn(file, text.count("\n") + 1, "the reply is cut short, or is not CIM-XML")


def read_instance(text: str, file: str, line: int, report: Report) -> Instance | None:
    try:
        element = ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError) as error:
        within = getattr(error, "position", (1, 0))[0]
        report.warn(file, line + within - 1, f"broken XML: {str(error).partition(':')[0]}")
        return None
    properties = {
        each.get("NAME", ""): [(value.text or "").strip() for value in each.iter("VALUE")] for each in element
    }
    return Instance(element.get("CLASSNAME", ""), properties, file, line, report)
