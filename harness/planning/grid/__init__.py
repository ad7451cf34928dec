"""Grid files: what to compare, under which protocol."""
