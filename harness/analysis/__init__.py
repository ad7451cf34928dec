"""From stored results to conclusions."""
