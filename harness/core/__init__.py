"""What every layer shares: the plugin contracts, records, errors, digests and settings files."""
