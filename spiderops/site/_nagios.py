"""The site file's `[nagios]`."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from spiderops.site._fields import Duration, ExistingFile, Secret, Section


def _url(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        parts = urlsplit(url)
        # The `@` comes first, since an error about the port could quote a password.
        if "@" in url or parts.scheme not in schemes or not parts.hostname or parts.port == 0:
            raise ValueError(f"expected an {' or '.join(schemes)} address, without a user or password")
        return url

    return AfterValidator(check)


def _absolute(path: Path) -> Path:
    """The pipe exists only while Nagios runs, so no more is asked of it here."""
    if not path.is_absolute():
        raise ValueError('expected an absolute path such as "/var/lib/nagios4/rw/nagios.cmd"')
    return path


class Nrdp(Section):
    url: Annotated[str, _url("https", "http")]
    token: Secret
    ca_file: ExistingFile | None = None


class IcingaApi(Section):
    url: Annotated[str, _url("https")]
    user: str
    password: Secret
    ca_file: ExistingFile | None = None


class Nagios(Section):
    #: Keeps the generated hosts apart from those that Nagios already has.
    host_prefix: Annotated[str, Field(pattern=r"^([A-Za-z0-9][A-Za-z0-9_.-]{0,29})?$")] = ""
    #: Results are sent once a minute.
    stale_after: Annotated[Duration, Field(ge=120, le=86400)] = 300
    command_file: Annotated[Path, AfterValidator(_absolute)] | None = None
    nrdp: Nrdp | None = None
    icinga: IcingaApi | None = None
