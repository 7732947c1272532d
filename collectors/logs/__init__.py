"""Syslog and kernel log lines: their framing, their header, and what their message means."""

from collectors.logs._catalogue import Catalogue, Meaning
from collectors.logs._framing import MAX_LINE_BYTES, Deframer
from collectors.logs._header import HeaderParser, Line, looks_like_log
from collectors.logs._kinds import About, Layer, MessageKind, Role, Severity
from collectors.logs._reader import Entry, Reader
from collectors.logs._saved import SavedLog, host_in_file_name
from collectors.logs._templates import Template, Templates

__all__ = [
    "MAX_LINE_BYTES",
    "About",
    "Catalogue",
    "Deframer",
    "Entry",
    "HeaderParser",
    "Layer",
    "Line",
    "Meaning",
    "MessageKind",
    "Reader",
    "Role",
    "SavedLog",
    "Severity",
    "Template",
    "Templates",
    "host_in_file_name",
    "looks_like_log",
]
