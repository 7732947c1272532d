"""Nagios plugins. They need nagiosplugin and nothing else of SpiderOps."""
