"""Messages out of a TCP stream (RFC 6587): `<length> <message>`, or up to a newline."""

import re

MAX_LINE_BYTES = 16 * 1024

# Requiring the `<` of the priority keeps a line that starts with a date from passing for a count.
_COUNTED = re.compile(rb"([1-9][0-9]{0,8}) (?=<)")


class Deframer:
    """Holds at most one message. A longer one than MAX_LINE_BYTES is cut, and its rest skipped."""

    def __init__(self) -> None:
        self._pending = b""
        self._bytes_to_skip = 0
        self._skipping_line = False

    def feed(self, data: bytes) -> list[bytes]:
        data = self._pending + data
        messages, position = [], 0
        while position < len(data):
            if self._bytes_to_skip:
                skipped = min(self._bytes_to_skip, len(data) - position)
                self._bytes_to_skip -= skipped
                position += skipped
            elif not self._skipping_line and (found := _COUNTED.match(data, position)):
                kept = min(int(found[1]), MAX_LINE_BYTES)
                if found.end() + kept > len(data):
                    break
                position = found.end() + kept
                messages.append(data[found.end() : position])
                self._bytes_to_skip = int(found[1]) - kept
            else:
                end = data.find(b"\n", position)
                if end < 0 and not self._skipping_line and len(data) - position <= MAX_LINE_BYTES:
                    break
                if not self._skipping_line:
                    messages.append(data[position : len(data) if end < 0 else end][:MAX_LINE_BYTES])
                self._skipping_line = end < 0
                position = len(data) if end < 0 else end + 1
        self._pending = data[position:]
        return [message for message in messages if message.strip()]

    def finish(self) -> list[bytes]:
        """What the sender left unfinished when it hung up."""
        rest, self._pending = self._pending, b""
        return [rest] if rest.strip() else []
