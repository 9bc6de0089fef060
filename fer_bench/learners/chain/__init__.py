"""The first learner: features, each through its own steps, joined on their way to a classifier."""
