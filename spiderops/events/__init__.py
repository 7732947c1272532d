"""Syslog: receiving lines, keeping them, and grouping them into incidents."""
