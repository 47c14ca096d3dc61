"""Models and results, in words and pictures for people."""
