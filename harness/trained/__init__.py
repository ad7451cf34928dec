"""The loader that every saved model's MLmodel file names, so it cannot move."""
