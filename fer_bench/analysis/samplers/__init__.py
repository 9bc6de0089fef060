"""The samplers of one pipeline, set against each other."""
