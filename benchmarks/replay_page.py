"""The Replay page with an hour of audio: how long it takes to open, and its frames while it scrolls and zooms.

python -m benchmarks.replay_page [--minutes 60]

The audio is the demo over and over, at changing levels in faint noise, and there is one what-if lane. A wheel event
is sent for every frame of a headless Chromium at 1440 x 900. "Script" is the time that the page's own code takes in
a frame; the time between frames also holds the browser's painting, and cannot fall under the display's 16.7 ms.
"CPU" is that of all the browser's processes, which a busy machine changes least.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from playwright.sync_api import Page, expect

from tests.rigs.browser import chromium, visit
from tests.rigs.server import DEMO, serve

FRAMES = 300
TIME_FRAMES = """{
  const ask = requestAnimationFrame;
  window.scriptMs = 0;
  window.requestAnimationFrame = (callback) => ask((now) => {
    const started = performance.now();
    callback(now);
    window.scriptMs += performance.now() - started;
  });
}"""
TURN_WHEEL = """async ([span, turns]) => {
  (await import("/static/replay/view.js")).showSpan(0, span);
  const plot = document.querySelector(".audio-plot");
  const [times, scripts] = [[], []];
  for (const [deltaX, deltaY] of turns) {
    const started = performance.now();
    plot.dispatchEvent(new WheelEvent("wheel", { deltaX, deltaY, clientX: 500, bubbles: true, cancelable: true }));
    window.scriptMs = performance.now() - started;
    times.push(await new Promise(requestAnimationFrame));
    await new Promise((resolve) => setTimeout(resolve));
    scripts.push(window.scriptMs);
  }
  return [times, scripts];
}"""


def write_audio(path: Path, minutes: float) -> None:
    demo, rate = soundfile.read(DEMO, dtype="float32")
    random = np.random.default_rng(0)
    with soundfile.SoundFile(path, "w", rate, 1, "PCM_16") as file:
        while file.frames < minutes * 60 * rate:
            file.write(demo * 10 ** random.uniform(-2, 0) + random.normal(0, 0.001, len(demo)))


def browser_cpu_seconds(page: Page) -> float:
    assert page.context.browser
    processes = page.context.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return sum(process["cpuTime"] for process in processes)


def report(page: Page, name: str, span: float, turns: list[tuple[int, int]]) -> None:
    requests: list[object] = []

    def count(request: object) -> None:
        requests.append(request)

    page.on("request", count)
    cpu_before = browser_cpu_seconds(page)
    times, scripts = page.evaluate(TURN_WHEEL, [span, [list(turn) for turn in turns]])
    cpu_ms = 1000 * (browser_cpu_seconds(page) - cpu_before) / len(turns)
    page.remove_listener("request", count)
    between, script = (np.percentile(values, [50, 95, 100]) for values in (np.diff(times), scripts))
    print(
        f"{name:24} between frames: median {between[0]:.1f} ms, p95 {between[1]:.1f}, worst {between[2]:.0f};",
        f"script: median {script[0]:.1f} ms, p95 {script[1]:.1f}; CPU {cpu_ms:.1f} ms a frame;",
        f"{len(requests)} requests in {len(turns)} frames",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as folder, serve("--source", "none") as server, chromium() as browser:
        path = Path(folder) / "long.wav"
        write_audio(path, minutes)
        # The first visit is told that nothing has been heard.
        with visit(browser, f"{server.url}/#/replay", script=TIME_FRAMES, tolerate=["status of 400"]) as page:
            started = time.perf_counter()
            page.get_by_label("Audio file", exact=True).set_input_files(path)
            expect(page.locator(".lane")).to_have_count(1, timeout=600_000)
            listed = page.get_by_role("group", name="Findings to list").get_by_role("button").first.inner_text()
            print(f"Opened after {time.perf_counter() - started:.1f} s, with {listed.split()[-1]} findings")
            page.keyboard.press("[")
            expect(page.locator(".lane")).to_have_count(2)
            report(page, "scrolling 20 s", 20, [(20, 0)] * FRAMES)
            report(page, "scrolling 5 minutes", 300, [(20, 0)] * FRAMES)
            report(page, "zooming, all to 2 s", minutes * 60, [(0, -20)] * (FRAMES // 2) + [(0, 20)] * (FRAMES // 2))


if __name__ == "__main__":
    main()
