"""Splitting images into training and test sides."""
