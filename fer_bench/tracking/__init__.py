"""MLflow as a view of the result files. This is the only package that imports it."""
