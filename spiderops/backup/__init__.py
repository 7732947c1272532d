"""Backing up and restoring the database and the state folder. Only the commands use it."""
