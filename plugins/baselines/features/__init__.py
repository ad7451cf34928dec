"""Texture features: plain functions from (patches, height, width) to (patches, features)."""
