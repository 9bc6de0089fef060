"""Answers from result files: leaderboards, comparisons, replications, figures and the HTML report."""
