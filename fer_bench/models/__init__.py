"""Exported models: training one, its file, and predicting with it."""
