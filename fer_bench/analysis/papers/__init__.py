"""What papers claim, beside what was measured."""
