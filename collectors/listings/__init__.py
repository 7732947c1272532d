"""Listings of a file system's files, read as a stream. Names stay bytes throughout."""

from collectors.listings._layouts import COLUMNS
from collectors.listings._reader import Batch, ListingOptions, ListingReader, clean_path

__all__ = ["COLUMNS", "Batch", "ListingOptions", "ListingReader", "clean_path"]
