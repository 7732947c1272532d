"""Nagios plugins. They need nagiosplugin, and those that run on a server also need `collectors`.

`check_spiderops` and what it imports also run on Python 3.6, so their annotations are quoted.
"""
