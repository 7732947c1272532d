"""A message as text."""

import re

from spiderops.notifications.message import Message

_CUT = " [truncated]"
_UNWANTED = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def clean(text: str) -> str:
    """Without what PostgreSQL or UTF-8 cannot hold, and what would steer a terminal or reverse the text."""
    return _UNWANTED.sub("\ufffd", re.sub(r"\r\n?", "\n", text))


def one_line(text: str) -> str:
    return " ".join(text.split())


def fit(text: str, limit: int) -> str:
    """At most `limit` bytes of UTF-8, which also suits a service that counts characters."""
    encoded = text.encode()
    if len(encoded) <= limit:
        return text
    return encoded[: max(limit - len(_CUT), 0)].decode(errors="ignore") + _CUT


def title(message: Message, site_name: str) -> str:
    states = {"trigger": message.urgency, "acknowledge": "acknowledged", "resolve": "resolved"}
    return one_line(f"[{states[message.action].upper()}] {site_name}: {message.summary}")


def body(message: Message) -> str:
    is_open = message.action != "resolve"
    facts = {
        "Note": message.note,
        "Impact": message.impact if is_open else "",
        "Next step": message.next_step if is_open else "",
        "Part": message.subject,
        "Since": message.since,
        "Rule": f"{message.rule} ({message.severity})",
        "Link": message.link,
    }
    # Further lines are indented, so that log text cannot pass for another fact.
    return "\n".join(f"{label}: {text}".replace("\n", "\n  ") for label, text in facts.items() if text)
