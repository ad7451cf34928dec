"""The Python API: each command, without its options and printing."""
