"""Folders, archives, images and tables, before any of them has a meaning."""
