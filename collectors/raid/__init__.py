"""RAID controllers, each mapped to one model: array, controller, enclosure, RAID group, volume and disk."""

from collectors.formats import Format
from collectors.raid import eseries
from collectors.raid.sources import ControllerSource
from collectors.sources import ServerSource

SERVER_SOURCES: tuple[ServerSource, ...] = ()
CONTROLLER_DRIVERS: dict[str, tuple[ControllerSource, ...]] = {"eseries": eseries.ESERIES}
FORMATS = (Format("eseries", eseries.looks_like_eseries, eseries.parse_eseries, folder_is_device=True),)
