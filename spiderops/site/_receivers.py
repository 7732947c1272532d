"""The site file's `[[receivers]]` and `[watchdog]`."""

from spiderops.site._fields import Section


class Receiver(Section):
    name: str


class Watchdog(Section):
    pass
