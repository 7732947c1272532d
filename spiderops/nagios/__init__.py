"""Nagios and Icinga: endpoints for the checks, generated configuration, and passive results."""
