"""Samples over time: their tables, rollups, retention and queries."""
