"""Finding the images that repeat one another, however altered."""
