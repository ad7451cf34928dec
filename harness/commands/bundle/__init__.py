"""`harness bundle`: a study in one archive, which goes on elsewhere."""
