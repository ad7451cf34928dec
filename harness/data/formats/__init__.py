"""One reader a family of file formats. Each has `headers(file)` and `read(file, channel, page)`."""
