"""The files that a run leaves: the device's log, a row for each input, a summary, and JUnit XML."""

import contextlib
import csv
import io
import json
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from frontend_dsp import KwscopeError
from service.measure.validation.verdict import Verdict
from service.output_files import write_file
from service.samples.manifests import as_text_cell

FILES = LOG, FRAMES, SUMMARY = "device.log", "frames.csv", "summary.json"
_MOST_LOG_LINES = 500_000
_DIFFERING_SHOWN = 100
_NOT_XML = re.compile(r"[^\t\n\x20-\x7e\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class DeviceLog:
    """What the board printed, with the seconds since the run began. Any thread may add."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=_MOST_LOG_LINES)
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def add(self, line: str) -> None:
        self._lines.append(f"{self.seconds:9.3f} {_printable(line)}\n")

    def text(self) -> str:
        return "".join(self._lines.copy())


@contextlib.contextmanager
def recorded(folder: Path | None, junit: Path | None, log: DeviceLog) -> Iterator[Callable[[Verdict], None]]:
    """Around a whole run, which ends by calling the function given. Until then its files say that it has not passed."""

    def record(outcome: Verdict | str, junit: Path | None = junit) -> None:
        if junit:
            write_junit(junit, log, outcome)
        if folder:
            write_records(folder, log, outcome)

    # Written now, for a process that is killed. A pipe or /dev/stdout can be written only once.
    record("the run has not finished", junit if junit and not _is_stream(junit) else None)
    try:
        yield record
    except KeyboardInterrupt:
        record("the run was interrupted")
        raise
    except Exception as error:
        record(str(error) if isinstance(error, KwscopeError) else repr(error))
        raise


def write_records(folder: Path, log: DeviceLog, verdict: Verdict | str) -> None:
    """`verdict` is the error's message for a run that broke off; an earlier run's figures must not outlive it."""
    summary = {"passed": False, "error": verdict} if isinstance(verdict, str) else verdict.to_json()
    write_file(folder / SUMMARY, json.dumps(summary, indent=2).encode() + b"\n")
    write_file(folder / LOG, log.text().encode())
    write_file(folder / FRAMES, b"" if isinstance(verdict, str) else _frames(verdict))


def _frames(verdict: Verdict) -> bytes:
    text, timings = io.StringIO(), verdict.answers.timings
    writer = csv.writer(text)
    writer.writerow(["frame", *verdict.row(0), "agrees", *timings])
    for index in range(len(verdict.examples)):
        cells = [as_text_cell(cell) if isinstance(cell, str) else cell for cell in verdict.row(index).values()]
        agrees = int(verdict.comparison.agrees[index])
        writer.writerow([index, *cells, agrees, *(counts[index] for counts in timings.values())])
    return text.getvalue().encode(errors="replace")


def write_junit(path: Path, log: DeviceLog, verdict: Verdict | str) -> None:
    """A test case for each check. The inputs that differ are listed under a failure, but are no failures themselves."""
    if isinstance(verdict, str):
        checks: dict[str, str | None] = {"agreement": verdict}
        kind, details, figures = "error", [], {}
    else:
        checks, kind, result = verdict.checks, "failure", verdict.to_json()
        details = [cause.message for cause in verdict.causes]
        details += [
            "{name}: host {host}, target {target}".format(**row) for row in result["differing"][:_DIFFERING_SHOWN]
        ]
        figures = {name: result[name] for name in ("model", "target", "clips", "agreement")}
        figures |= {f"{name}_{key}": one[key] for name, one in result["timings"].items() for key in ("mean", "peak")}

    root, counts = Element("testsuites"), {"tests": len(checks), "failures": 0, "errors": 0}
    counts[f"{kind}s"] = sum(map(bool, checks.values()))
    totals = {name: str(count) for name, count in counts.items()}
    suite = SubElement(root, "testsuite", totals, name="kwscope validate", time=f"{log.seconds:.3f}")
    properties = SubElement(suite, "properties")
    for name, value in figures.items():
        SubElement(properties, "property", name=name, value=_printable(str(value)))
    for name, problem in checks.items():
        case = SubElement(suite, "testcase", classname="kwscope.validate", name=name)
        if problem:
            SubElement(case, kind, message=_printable(problem)).text = _printable("\n".join(details))
    write_file(path, tostring(root, encoding="utf-8", xml_declaration=True) + b"\n")


def _is_stream(path: Path) -> bool:
    return path.parts[1:2] == ("dev",) or (path.exists() and not path.is_file())


def _printable(text: str) -> str:
    return _NOT_XML.sub("?", text)
