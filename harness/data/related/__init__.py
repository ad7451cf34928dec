"""Finding images that must stay on one side of a split, by their content and their names."""
