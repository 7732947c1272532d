"""The site file's `[capacity]`."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from spiderops.site._fields import Duration, Section

_DAY = 86400


def _absolute(pattern: str) -> str:
    if not pattern.startswith("/"):
        raise ValueError(f'expected an absolute path such as "/lustre/atlas1/*/keep", not {pattern!r}')
    return pattern


_Fraction = Annotated[float, Field(gt=0, lt=1)]


class Capacity(Section):
    slow_mark: _Fraction = 0.5
    severe_mark: _Fraction = 0.7
    purge_after: Annotated[Duration, Field(ge=_DAY)] = 14 * _DAY
    purge_exempt_paths: tuple[Annotated[str, AfterValidator(_absolute)], ...] = ()
    purge_exempt_users: tuple[Annotated[str, BeforeValidator(str)], ...] = ()
    listing_stale_after: Duration = 2 * _DAY
    #: Mean bytes a second, by project id, where the site knows better than the estimate.
    project_bandwidth: dict[int, Annotated[float, Field(ge=0, le=1e18)]] = {}

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.slow_mark >= self.severe_mark:
            raise ValueError("expected slow_mark to be less than severe_mark")
        return self
