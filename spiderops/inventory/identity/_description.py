"""A component as one record describes it, and the relations between components."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from collectors.records import Value

PART_OF = "part_of"
SERVED_BY = "served_by"
STORED_ON = "stored_on"
OWNED_BY = "owned_by"
MEMBER_OF = "member_of"
IN_SLOT = "in_slot"
ADDRESS_OF = "address_of"
CABLED_TO = "cabled_to"

TARGET_KINDS = ("ost", "mdt", "mgt")
MAX_KEY_LENGTH = 400


@dataclass(slots=True)
class Description:
    kind: str
    key: str
    attributes: dict[str, Value]
    #: The parent in each relation. None ends the link.
    links: dict[str, "Description | None"] = field(default_factory=dict)
    #: A passing mention: it fills gaps, and never overrules what an inventory has said.
    tentative: bool = False
    #: Components that have no record of their own, such as a host's NIDs.
    children: list["Description"] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.key = self.key[:MAX_KEY_LENGTH]

    @property
    def identity(self) -> tuple[str, str]:
        return self.kind, self.key

    def with_relatives(self) -> Iterator["Description"]:
        yield self
        for relative in (*self.links.values(), *self.children):
            if relative:
                yield from relative.with_relatives()


def node_description(kind: str, node: str) -> Description:
    """A `host` or an `array`, by its name in the site file."""
    return Description(kind, node, {kind: node}, tentative=True)
