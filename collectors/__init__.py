"""Transports, and a pure parser for each format that SpiderOps reads. Nothing here needs Django."""
