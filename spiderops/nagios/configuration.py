"""Generated configuration for Nagios and Icinga 2."""

from pydantic import ValidationError

from spiderops.nagios import _for_icinga, _for_nagios
from spiderops.nagios._facts import Facts
from spiderops.nagios._objects import Options, site_hosts
from spiderops.site import Site

__all__ = ["CannotGenerate", "Options", "generate"]

_HEADER = "# Made by `spiderops nagios-config`. Put your own settings into the templates that it uses.\n"


class CannotGenerate(Exception):
    pass


def generate(site: Site, options: Options) -> str:
    if not options.passive and not options.url:
        try:
            options = Options.model_validate(options.model_dump() | {"url": site.url or ""})
        except ValidationError:
            raise CannotGenerate("active checks need a plain url for SpiderOps, here or in the site file") from None
    hosts = site_hosts(Facts(at_one_time=True), site.nagios.host_prefix)
    writer = _for_nagios if options.format == "nagios" else _for_icinga
    return "\n".join([_HEADER, *writer.definitions(hosts, options, round(site.nagios.stale_after))])
