"""Traces that a sensor leaves at fixed positions: defects and noise patterns."""
