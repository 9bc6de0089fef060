"""The driver and its workers. This is the only package that imports Ray."""
