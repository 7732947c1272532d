"""The site file's `[nagios]`."""

from spiderops.site._fields import Section


class Nagios(Section):
    pass
