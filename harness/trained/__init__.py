"""Models fitted on all the data: saving, loading and labelling new images."""
