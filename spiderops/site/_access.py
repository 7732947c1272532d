"""The site file's `[access]`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from spiderops.site._fields import Duration, Section
from spiderops.site._logs import _Network

# Web servers drop a header that has an underscore in its name.
_Header = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9-]*$")]


class Access(Section):
    #: Only from these are X-Forwarded-For and the two headers below believed.
    trusted_proxies: tuple[_Network, ...] = ()
    user_header: _Header | None = None
    groups_header: _Header | None = None
    admin_groups: tuple[str, ...] = ()
    operator_groups: tuple[str, ...] = ()
    #: For someone whom the proxy names, and who is in none of those groups.
    default_role: Literal["none", "viewer", "operator"] = "viewer"
    login_attempts: Annotated[int, Field(ge=1, le=1000, strict=True)] = 5
    login_window: Duration = 900
    #: Multiplies every limit on the rate of requests.
    rate_factor: Annotated[float, Field(ge=0.001, le=1000)] = 1

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if any(network.prefixlen == 0 for network in self.trusted_proxies):
            raise ValueError("expected trusted_proxies to list the proxies' own addresses, not every address")
        if self.user_header and not self.trusted_proxies:
            raise ValueError("expected trusted_proxies with user_header, which is believed only from them")
        if self.groups_header and not self.user_header:
            raise ValueError("expected user_header with groups_header")
        if bool(self.groups_header) != bool(self.admin_groups or self.operator_groups):
            raise ValueError("expected groups_header together with admin_groups or operator_groups")
        return self
