"""Finding faces, their eyes and their landmarks."""
