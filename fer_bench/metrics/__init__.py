"""Scores, their intervals, and tests between pipelines."""
