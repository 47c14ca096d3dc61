"""Several planes for each class, of which the largest wins, all trained at once."""
