"""Running the user's optimiser function, or a library's algorithm."""
