"""A report must not outlive the run that was meant to replace it."""

from pathlib import Path

from service.output_files import write_file

_UNFINISHED = b"""<!doctype html>
<meta charset="utf-8">
<title>kwscope: no result</title>
<p>The run that was to write this report has not finished, or has failed. Its terminal says why.</p>
"""


def withdraw_report(path: Path | None) -> None:
    """Call it before the work, so that even a killed process leaves no earlier verdict under that name."""
    if path and path.is_file() and not path.is_symlink():  # /dev/stdout is a link, perhaps to a file.
        write_file(path, _UNFINISHED)
