"""Compiled float32 arithmetic for the CPU, on numpy arrays."""
