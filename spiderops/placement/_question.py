"""What a caller may ask, in the same words for the route, the page and the command."""

from django.utils import timezone
from ninja import Field, Schema

from spiderops.inventory.topology import filesystem_named
from spiderops.placement._advice import MOST_STRIPES, Placement, advise
from spiderops.site import current_site


class PlacementQuery(Schema):
    filesystem: str = Field(max_length=400)
    count: int = Field(1, ge=1, le=MOST_STRIPES, description="How many OSTs.")
    path: str = Field(
        "", max_length=4096, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$", description="The file for the `lfs setstripe` line."
    )
    dry_run: bool = Field(False, description="Only look: later callers are not steered away from these OSTs.")

    def answer(self) -> Placement:
        """Raises Component.DoesNotExist."""
        found = filesystem_named(self.filesystem)
        return advise(found, self.count, current_site(), timezone.now(), path=self.path, dry_run=self.dry_run)
