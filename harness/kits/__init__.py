"""Shared machinery that keeps model and baseline plugins small."""
