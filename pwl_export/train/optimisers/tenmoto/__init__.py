"""The piecewise-linear classifier of Tenmoto, Kudo and Shimbo (1998)."""
