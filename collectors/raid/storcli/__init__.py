"""Broadcom's storcli and Dell's perccli, which print the same JSON."""

from collectors.raid.storcli._parser import join_storcli, looks_like_storcli, parse_storcli
from collectors.raid.storcli._source import PERCCLI, STORCLI

__all__ = ["PERCCLI", "STORCLI", "join_storcli", "looks_like_storcli", "parse_storcli"]
