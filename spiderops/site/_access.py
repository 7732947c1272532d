"""The site file's `[access]`."""

from spiderops.site._fields import Section


class Access(Section):
    pass
