"""Planning jobs and running them in worker processes."""
