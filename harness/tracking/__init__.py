"""Mirroring stored results into MLflow."""
