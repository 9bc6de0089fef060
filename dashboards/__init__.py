"""The report's template and MLflow's saved views."""
