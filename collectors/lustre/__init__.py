"""Lustre parameters, from `lctl get_param` or from the files behind it."""

from collectors.formats import Format
from collectors.lustre._parameters import looks_like_lustre, parameter_name
from collectors.lustre._parser import parse_lustre, parse_lustre_files
from collectors.lustre._source import LUSTRE

__all__ = [
    "FORMATS",
    "LUSTRE",
    "SERVER_SOURCES",
    "looks_like_lustre",
    "parameter_name",
    "parse_lustre",
    "parse_lustre_files",
]

SERVER_SOURCES = (LUSTRE,)
FORMATS = (Format("lustre", looks_like_lustre, parse_lustre, parameter_name, parse_lustre_files),)
