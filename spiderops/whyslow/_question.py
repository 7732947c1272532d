"""What may be asked, in the same words for the route, the page and the command."""

from datetime import timedelta

from django.utils import timezone
from ninja import Field, Schema

from spiderops.inventory.models import Component
from spiderops.inventory.topology import filesystem_named
from spiderops.times import parse_time
from spiderops.whyslow._answer import explain
from spiderops.whyslow._schemas import WhySlow

USUAL_MINUTES = 15
_SHORTEST = timedelta(minutes=1)


class BadSpan(ValueError):
    pass


class WhySlowQuery(Schema):
    filesystem: str = Field("", description="Empty for all.")
    start: str = Field("", description=f"Empty for {USUAL_MINUTES} minutes before the end.")
    end: str = "now"

    def answer(self) -> WhySlow:
        """Raises BadSpan or Component.DoesNotExist."""
        now = timezone.now()
        try:
            end = min(parse_time(self.end or "now", now), now)
            start = parse_time(self.start, now) if self.start else end - timedelta(minutes=USUAL_MINUTES)
        except ValueError as error:
            raise BadSpan(str(error)) from error
        if end <= start:
            raise BadSpan("start must be before end, and in the past")
        everything = Component.objects.filter(kind="filesystem", retired_at=None).order_by("name")
        chosen = [filesystem_named(self.filesystem)] if self.filesystem else list(everything)
        return explain(chosen, min(start, end - _SHORTEST), end, now)
