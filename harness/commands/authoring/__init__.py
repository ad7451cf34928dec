"""Help for plugin authors: templates, and checks of the contracts."""
