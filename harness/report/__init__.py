"""What people read: the terminal's tables, one HTML page, and files for a paper."""

REPORT_MARKER = b"<title>Harness report: "
"""Near the start of every report that any release has written."""
