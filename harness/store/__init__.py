"""What lives under `.harness/`: results, and a cache that can always be rebuilt."""
