"""The one search, which races the candidates of any families over one plan of folds."""
