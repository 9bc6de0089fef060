"""Figures, for the page, for MLflow and as files."""
