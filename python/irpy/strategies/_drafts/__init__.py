"""A program while it is drawn."""
