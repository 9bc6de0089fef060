"""Numbers from result files, apart from their display."""
