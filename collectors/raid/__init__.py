"""RAID controllers, each mapped to one model: array, controller, enclosure, RAID group, volume and disk."""
