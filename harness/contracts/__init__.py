"""What a plugin implements, and the records that it is handed."""
