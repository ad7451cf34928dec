"""Fitting and scoring one fold, deciding on its images, and the metrics."""
