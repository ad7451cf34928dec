"""The product timed beside the plain code that it replaces."""
