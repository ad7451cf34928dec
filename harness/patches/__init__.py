"""Cutting images into samples, and serving them from the cache."""
