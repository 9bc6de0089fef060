"""The numerical methods under the estimators."""
