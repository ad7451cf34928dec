"""Where patches are cut."""
