"""The endings of files, in lower case."""

COMMON = frozenset(
    {".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".dib", ".gif", ".webp"}
    | {".pbm", ".pgm", ".ppm", ".pnm"}
)
FURTHER = frozenset(
    {".pdf", ".mpo", ".heic", ".heif", ".hif", ".jp2", ".j2k", ".j2c", ".jpf", ".jpx"}
    | {".fits", ".fit", ".fts"}
)
RAW = frozenset(
    {".nef", ".nrw", ".cr2", ".cr3", ".crw", ".arw", ".sr2", ".srf", ".orf", ".raf", ".rw2"}
    | {".rwl", ".pef", ".srw", ".3fr", ".iiq", ".erf", ".kdc", ".dcr", ".mrw", ".mos"}
)
"""Most of these are TIFF files, in which a TIFF reader would find only the preview."""
REFUSED = frozenset({".avif", ".jxl", ".psd", ".exr", ".pcx", ".x3f"})
"""Images that cannot be read. They are listed, so that each is refused by name."""
PREFERENCE = {
    suffix: rank
    for rank, suffixes in enumerate([COMMON, FURTHER, RAW | {".dng"}, REFUSED])
    for suffix in suffixes
}
"""Of an image saved in several forms, as `a.jpg` and `a.nef`, those of the lowest rank are used."""
NOT_IMAGES = frozenset(
    {".txt", ".md", ".rst", ".log", ".csv", ".tsv", ".xls", ".xlsx", ".ods", ".doc", ".docx"}
    | {".json", ".xml", ".xmp", ".yaml", ".yml", ".toml", ".ini", ".html", ".tex", ".bib"}
    | {".py", ".ipynb", ".m", ".r", ".sh", ".db", ".md5", ".sha256"}
    | {".license", ".licence", ".copyright", ".copying", ".readme"}
)
"""Notes, tables and scripts. A file with an ending in none of these sets may be an image."""
