"""From a sweep to its jobs, and what they will cost."""
