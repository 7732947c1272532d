"""Syslog and kernel log lines: their framing, their header, and what their message means."""

from collectors.logs._catalogue import CATALOGUE, Meaning, MessageKind, classify
from collectors.logs._framing import MAX_LINE_BYTES, Deframer
from collectors.logs._header import Line, looks_like_log, parse_line

__all__ = [
    "CATALOGUE",
    "MAX_LINE_BYTES",
    "Deframer",
    "Line",
    "Meaning",
    "MessageKind",
    "classify",
    "looks_like_log",
    "parse_line",
]
