"""From a grid to configurations, with their cost and their order."""
