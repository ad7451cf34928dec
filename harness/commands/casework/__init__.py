"""`train`, `predict` and `match`."""
