"""Ways to divide images into training and test sides, one class a file."""
