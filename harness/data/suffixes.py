"""The endings of files, in lower case."""

READABLE = frozenset(
    {".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".dib", ".gif", ".webp"}
    | {".pbm", ".pgm", ".ppm", ".pnm"}
)
RAW = frozenset(
    {".dng", ".nef", ".nrw", ".cr2", ".cr3", ".arw", ".orf", ".raf", ".rw2", ".pef", ".srw"}
)
"""Most of these are TIFF files, in which a TIFF reader would find only the preview."""
REFUSED = RAW | {".heic", ".heif", ".avif", ".jxl", ".jp2", ".j2k", ".psd", ".exr", ".fits", ".pcx"}
"""Images that cannot be read. They are listed, so that each is refused by name."""
NOT_IMAGES = frozenset(
    {".txt", ".md", ".rst", ".log", ".csv", ".tsv", ".xls", ".xlsx", ".ods", ".doc", ".docx"}
    | {".json", ".xml", ".xmp", ".yaml", ".yml", ".toml", ".ini", ".html", ".tex", ".bib"}
    | {".py", ".ipynb", ".m", ".r", ".sh", ".db", ".md5", ".sha256"}
    | {".license", ".licence", ".copyright", ".copying", ".readme"}
)
"""Notes, tables and scripts. A file with an ending in none of these sets may be an image."""
