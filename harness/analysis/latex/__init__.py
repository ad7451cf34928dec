"""Tables in LaTeX that compile without any package."""
