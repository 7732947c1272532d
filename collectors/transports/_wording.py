"""Why a connection failed, in words that can stand in a page."""

import re

_CLOSED = "the connection was closed before any answer"
#: By what the libraries and the kernel say.
_WORDS = {
    "Connection refused": "the connection was refused",
    "No route to host|Network is unreachable|Host is down": "there is no route to it",
    "Name or service not known|No address associated|nodename nor servname": "its name is not known",
    "failure in name resolution": "the name service does not answer",
    "timed out": "no answer in time",
    "Connection reset|Broken pipe|Socket is closed|Channel closed|SSH session not active": "the connection was lost",
    "^$|protocol banner|No existing session|Server disconnected|UNEXPECTED_EOF|EOF occurred": _CLOSED,
    "peer closed connection": "the connection was lost in the middle of the reply",
}


def in_plain_words(error: BaseException) -> str:
    text = str(error)
    known = (words for pattern, words in _WORDS.items() if re.search(pattern, text))
    return next(known, re.sub(r"^\[Errno -?[0-9]+\] ", "", text))
