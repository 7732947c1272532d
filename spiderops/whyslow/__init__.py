"""The likely reasons why a file system was slow."""
