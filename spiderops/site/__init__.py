"""The site file: what to watch, and the settings for it."""

from spiderops.site._alerts import MetricRule, Route, matches, name_patterns
from spiderops.site._controllers import ControllerGroup
from spiderops.site._fields import Secret
from spiderops.site._loader import SITE_FILE_VARIABLE, SiteError, current_site, load_site
from spiderops.site._receivers import Receiver
from spiderops.site._schema import Site
from spiderops.site._servers import ServerGroup

__all__ = [
    "SITE_FILE_VARIABLE",
    "ControllerGroup",
    "MetricRule",
    "Receiver",
    "Route",
    "Secret",
    "ServerGroup",
    "Site",
    "SiteError",
    "current_site",
    "load_site",
    "matches",
    "name_patterns",
]
