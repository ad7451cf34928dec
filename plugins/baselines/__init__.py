"""Handcrafted methods and controls."""
