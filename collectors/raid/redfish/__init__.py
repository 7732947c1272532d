"""Storage behind a Redfish service."""

from collectors.raid.redfish._parser import join_redfish, looks_like_redfish, parse_redfish
from collectors.raid.redfish._source import REDFISH

__all__ = ["REDFISH", "join_redfish", "looks_like_redfish", "parse_redfish"]
