"""Result files, which are the truth that MLflow and every report are made from."""
