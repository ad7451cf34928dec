"""Finding plugins, and telling when their code has changed."""
