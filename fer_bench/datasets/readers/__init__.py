"""One reader for each layout."""
