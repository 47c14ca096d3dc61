"""The algorithms that fit a model of a given shape. None of them validates or chooses."""
