"""Sweep files: reading them, checking them and spelling out their components."""
