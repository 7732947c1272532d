"""Plugin output that keeps to the guidelines and to a size, whatever the names in it hold."""

__all__ = ["EXIT_CODES", "NAGIOS_BYTES", "one_line", "plugin_output"]

EXIT_CODES = {"ok": 0, "warning": 1, "critical": 2, "unknown": 3}
#: Nagios keeps 8,192 bytes, of which one ends the string.
NAGIOS_BYTES = 8191
_LINE_BYTES = 400
_ROOM_FOR_THE_COUNT = len("and 9999999 more\n")


def one_line(text: object, limit: int = _LINE_BYTES) -> str:
    """Names and log text are untrusted: a `|` would start perfdata, and a newline a line of their own."""
    printable = "".join(each if each.isprintable() else " " for each in str(text)[: 4 * limit].replace("|", "/"))
    clean = " ".join(printable.split()).encode()
    return clean.decode() if len(clean) <= limit else clean[: limit - 3].decode(errors="ignore") + "..."


def plugin_output(headline: str, perfdata: str, details: "list[str]", limit: int, left_out: int = 0) -> str:
    """At most `limit` bytes. Details give way first, then the headline; perfdata is never cut."""
    tail = f" | {perfdata}\n" if perfdata else "\n"
    room = limit - _ROOM_FOR_THE_COUNT
    if len(tail.encode()) > room // 2:
        tail = "\n"
    text = one_line(headline, min(_LINE_BYTES, room - len(tail.encode()))) + tail
    shown = 0
    for line in map(one_line, details):
        if len((text + line).encode()) >= room:
            break
        text, shown = f"{text}{line}\n", shown + 1
    more = len(details) - shown + left_out
    return f"{text}and {more} more\n" if more else text
