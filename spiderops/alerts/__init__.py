"""Checks: what is wrong now, for the overview and for Nagios."""
