"""The endings of image files, in lower case."""

READABLE = frozenset(
    {".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".dib", ".gif", ".webp"}
    | {".pbm", ".pgm", ".ppm", ".pnm"}
)
RAW = frozenset(
    {".dng", ".nef", ".nrw", ".cr2", ".cr3", ".arw", ".orf", ".raf", ".rw2", ".pef", ".srw"}
)
"""Most of these are TIFF files, in which a TIFF reader would find only the preview."""
REFUSED = RAW | {".heic", ".heif", ".avif", ".jxl", ".jp2", ".j2k", ".psd", ".exr", ".fits", ".pcx"}
"""Images all the same: they are listed, so as to be refused by name and not lost in silence."""
