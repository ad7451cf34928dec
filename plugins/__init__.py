"""The built-in plugins. They use only the public API, like anyone else's."""
