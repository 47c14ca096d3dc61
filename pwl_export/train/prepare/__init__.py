"""From a caller's table to the rows and the features that trainers take."""
