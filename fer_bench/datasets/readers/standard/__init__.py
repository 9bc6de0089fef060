"""A reader for each published set."""
