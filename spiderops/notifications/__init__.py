"""Telling people: stored notifications, and their delivery."""
