"""Models and results, put in words for people."""
