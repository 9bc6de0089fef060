"""Tuning one pipeline on given folds. Nothing here needs Ray or MLflow."""
