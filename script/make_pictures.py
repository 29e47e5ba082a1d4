"""Makes the manual's pictures of the dashboard, from a real server in Chromium. All speech in them is synthetic.

python -m script.make_pictures [live] [parity] [collect] [adapt] [replay]    # all by default

It needs the test extra, chromium, espeak-ng and pngquant.
"""

import contextlib
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
from playwright.sync_api import Browser, Page, expect

from tests.rigs.adapting import write_samples
from tests.rigs.browser import REFUSED, chromium, visit
from tests.rigs.command import kwscope_process
from tests.rigs.needs import ROOT
from tests.rigs.plain_mfcc import SETTINGS
from tests.rigs.sample_audio import RATE, hiss
from tests.rigs.server import serve
from tests.rigs.teaching import after_lessons, said_in_turns, upload
from tests.rigs.troubled_run import demo_words, troubled_run
from tests.web.collecting import labels
from tests.web.dashboard import button, connected, history, panel, slider

IMAGES = ROOT / "docs" / "images"
MOST_BYTES = 250_000
PATIENCE_MS = 300_000
PHRASE = "hey robot"

_HIDE_FOLDER = """(folder) => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) texts.currentNode.data = texts.currentNode.data.replaceAll(folder, "");
}"""


@contextlib.contextmanager
def opened(browser: Browser, url: str, height: int, width: int = 1280) -> Iterator[Page]:
    with visit(browser, url, tolerate=[REFUSED], viewport={"width": width, "height": height}) as page:
        yield connected(page)


def photograph(page: Page, folder: Path) -> bytes:
    """Paths are shown from the scratch folder on."""
    page.mouse.move(0, 0)
    page.evaluate(_HIDE_FOLDER, f"{folder}/")
    return page.screenshot()


def live(browser: Browser, folder: Path) -> bytes:
    words = [np.pad(demo_words()[word], RATE // 2) for word in ("yes", "left", "stop")]
    talk = np.concatenate([*words, said_in_turns(PHRASE, [20]), np.zeros(RATE)])
    soundfile.write(folder / "synthetic-voice.wav", talk + hiss(len(talk) / RATE, level=0.001), RATE)
    with serve("--source", "none", "--data", folder / "my-data") as server:
        upload(server, PHRASE, PHRASE, range(10))
        server.http.post("/api/teach", json={"name": PHRASE}).raise_for_status()
        after_lessons(server)
    with (
        serve("--source", f"file:{folder}/synthetic-voice.wav", "--loop", "--data", folder / "my-data") as server,
        opened(browser, server.url, 860) as page,
    ):
        expect(history(page).nth(4)).to_be_visible()
        page.wait_for_function("(word) => document.querySelector('.word').textContent === word", arg=PHRASE)
        return photograph(page, folder)


def parity(browser: Browser, folder: Path) -> bytes:
    (config := folder / "board.json").write_text(json.dumps({**SETTINGS, "n_mfcc": 10, "fmax": 8000}))
    with (
        serve("--board", "virtual", "--virtual-config", config, "--source", "none") as server,
        opened(browser, f"{server.url}/#/parity", 760) as page,
    ):
        button(page, "Compare with the board").click()
        expect(page.locator(".causes .message")).to_contain_text("8000", timeout=PATIENCE_MS)
        expect(page.locator(".pictures canvas")).to_have_count(5)
        return photograph(page, folder)


def collect(browser: Browser, folder: Path) -> bytes:
    write_samples(folder / "clips", noise=False)
    kwscope_process("samples", "import", folder / "clips", "--data", folder / "my-data")
    with (
        serve("--board", "virtual", "--data", folder / "my-data") as server,
        opened(browser, f"{server.url}/#/collect", 860) as page,
    ):
        # A script made these clips and their labels.
        for label in {sample["label"] for sample in server.http.get("/api/samples").json()["samples"]}:
            change = {"action": "relabel", "where": {"label": label}, "label": label, "labelled_by": "model"}
            server.http.post("/api/samples/actions", json=change).raise_for_status()
        page.reload()
        page.get_by_label("Words, with commas").fill("yes, no, stop, go")
        page.get_by_label("Speaker", exact=True).fill("speaker5")
        labels(page).first.click()
        expect(panel(page, "Sample").locator("canvas").first).to_be_visible()
        page.wait_for_load_state("networkidle")
        return photograph(page, folder)


def adapt(browser: Browser, folder: Path) -> bytes:
    write_samples(folder / "my-data" / "samples")
    with (
        serve("--source", "demo", "--data", folder / "my-data") as server,
        opened(browser, f"{server.url}/#/adapt", 680) as page,
    ):
        button(page, "Adapt").click()
        expect(page.get_by_role("row", name=re.compile("in noise")).first).to_be_visible(timeout=PATIENCE_MS)
        return photograph(page, folder)


def replay(browser: Browser, folder: Path) -> bytes:
    # A workbench is woken through the thread's event loop, and Playwright's does not turn meanwhile.
    with ThreadPoolExecutor() as elsewhere:
        run = elsewhere.submit(troubled_run, folder / "my-data").result()
    marks = "".join(f"{mark['start']}\t{mark['stop']}\t{mark['label']}\n" for mark in run.marks)
    run.path.with_suffix(".txt").write_text(marks)
    with (
        serve("--source", "none", "--data", folder / "my-data") as server,
        opened(browser, f"{server.url}/#/replay", 960, width=1366) as page,
    ):
        page.get_by_label("Saved runs").select_option(run.path.name)
        expect(page.locator(".lane")).to_contain_text("3 of 7 caught")
        slider(page, "What-if threshold").fill("0.5")
        expect(page.locator(".lane").last).to_contain_text("4 of 7 caught")
        findings = page.get_by_role("listbox", name="Findings", exact=True)
        findings.get_by_role("option").filter(has_text="yes").first.click()
        expect(panel(page, "Why")).to_contain_text("too quiet")
        expect(page.get_by_role("list", name="Remedies")).to_contain_text("threshold", timeout=PATIENCE_MS)
        return photograph(page, folder)


PICTURES = {make.__name__: make for make in (live, parity, collect, adapt, replay)}


def main() -> None:
    names = sys.argv[1:] or list(PICTURES)
    if not set(names) <= set(PICTURES):
        sys.exit(f"error: choose among {', '.join(PICTURES)}")
    with chromium() as browser:
        for name in names:
            with tempfile.TemporaryDirectory() as folder:
                picture = PICTURES[name](browser, Path(folder).resolve())
            small = subprocess.check_output(["pngquant", "--nofs", "-"], input=picture)
            if len(small) > MOST_BYTES:
                sys.exit(f"error: {name}.png would take {len(small):,} bytes, and may take {MOST_BYTES:,}")
            (IMAGES / f"{name}.png").write_bytes(small)
            print(f"{name}.png: {len(small):,} bytes", flush=True)


if __name__ == "__main__":
    main()
