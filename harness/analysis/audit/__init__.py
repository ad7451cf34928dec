"""The audit's measurements of a dataset, and the rules that turn them into verdicts."""
