"""Lustre and LNet, from `lctl`, `lnetctl` and `lfs`, or from the files behind them."""

from collectors.formats import Format
from collectors.lustre._mounts import looks_like_mounts, parse_mounts
from collectors.lustre._parameters import parameter_name
from collectors.lustre._reader import looks_like_lustre, parse_lustre, parse_lustre_files, stream_lustre
from collectors.lustre._saved_tallies import tally_capture
from collectors.lustre._source import LUSTRE, SERVER_SOURCES

__all__ = [
    "FORMATS",
    "LUSTRE",
    "SERVER_SOURCES",
    "looks_like_lustre",
    "parameter_name",
    "parse_lustre",
    "parse_lustre_files",
    "tally_capture",
]

FORMATS = (
    Format("lustre", looks_like_lustre, parse_lustre, parameter_name, parse_lustre_files, stream=stream_lustre),
    Format("mounts", looks_like_mounts, parse_mounts),
)
