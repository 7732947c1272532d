"""NetApp E-Series, through the SANtricity REST API on the array or on the Web Services Proxy."""

from collectors.raid.eseries._parser import looks_like_eseries, parse_eseries
from collectors.raid.eseries._source import ESERIES

__all__ = ["ESERIES", "looks_like_eseries", "parse_eseries"]
