"""The site file's `[capacity]`."""

from spiderops.site._fields import Section


class Capacity(Section):
    pass
