"""What the dashboard's tests share: ways to read the page, and a model that fires on any loud sound."""

import json

import numpy as np
from playwright.sync_api import expect

from frontend_dsp import make_config
from service.models.graph_builder import GraphBuilder, float_tensor
from service.models.saving import save_model
from service.models.spec import ModelSpec

RATE = 16000
# A small page draws little, which leaves a loaded machine the time to hear.
PHONE = {"width": 360, "height": 500}
# Digital silence, a second of noise, and silence again.
BURST = np.pad(np.random.default_rng(0).normal(0, 0.1, RATE), RATE // 2).astype(np.float32)


def write_loudness_model(path, labels, *, log_mel=False):
    """Its first label wins in silence, and its last in noise."""
    sizes = {"n_dct": 0} if log_mel else {"n_mfcc": 13}
    config = make_config({"preset": "tensorflow", "frame_size": 640, "frame_step": 320, "n_mels": 40, **sizes})
    slopes, offsets = np.zeros((1, len(labels))), np.full(len(labels), -10.0)
    offsets[0], offsets[-1], slopes[0, -1] = 0, 18, 3
    graph = GraphBuilder()
    mean = graph.op("ReduceMean", graph.op("Flatten", "features"), axes=[1])
    graph.op("Gemm", mean, graph.constant(slopes), graph.constant(offsets), output="logits")
    source, result = float_tensor("features", "n", 49, config.n_mfcc), float_tensor("logits", "n", len(labels))
    spec = ModelSpec(frontend=config, clip_samples=RATE, frames=49, labels=labels, speech_peak_db=-14)
    save_model(path, graph.model("loudness", source, result).SerializeToString(), spec)
    return path


def send_bursts(server, count=1):
    """As a script would. Returns once each has fired."""
    with server.socket(f"/ws/audio?rate={RATE}&format=f32le") as socket:
        for _ in range(count):
            socket.send(BURST.tobytes())
        socket.send(json.dumps({"type": "end"}))
        assert len(list(socket)) == count


def panel(page, name):
    return page.get_by_role("region", name=name, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def slider(page, name):
    return page.get_by_role("slider", name=name, exact=True)


def history(page):
    """The labels in the history, newest first."""
    return panel(page, "History").locator(".name")


def connected(page):
    expect(page.locator("#connection")).to_have_text("Connected")
    return page


def type_phrase(page, name):
    """With the keyboard alone."""
    expect(button(page, "Teach")).to_be_enabled()
    page.keyboard.press("n")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(name)
    page.keyboard.press("Enter")


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


def drop(page, *paths):
    """As from a file manager, so that a folder arrives as one. Only Chromium can be told to."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 300, "data": data})


def faint_texts(page):
    """Visible text and icons under 4.5:1 against what lies behind them, by WCAG 2's formula. Disabled ones may be."""
    return page.evaluate(_FAINT_TEXTS)


_FAINT_TEXTS = """() => {
  const pixel = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  function luminance(layers) {
    for (const [colour, opacity] of [["white", 1], ...layers]) {
      Object.assign(pixel, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map((value) => value / 255)
      .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  }
  const lineage = (element) => (element ? [...lineage(element.parentElement), element] : []);
  const opacity = (element) => lineage(element).reduce((all, one) => all * getComputedStyle(one).opacity, 1);
  const hasInk = (element) =>
    element.matches("svg") || [...element.childNodes].some((node) => node instanceof Text && node.data.trim());
  return [...document.body.querySelectorAll("*")]
    .filter((element) => hasInk(element) && element.checkVisibility({ visibilityProperty: true }))
    .filter((element) => !element.closest(":disabled, .visually-hidden"))
    .flatMap((element) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      const stack = document.elementsFromPoint(x + width / 2, y + height / 2).reverse();
      const under = stack.includes(element) ? stack.slice(0, stack.indexOf(element) + 1) : lineage(element);
      const ground = under.map((layer) => [getComputedStyle(layer).backgroundColor, opacity(layer)]);
      const levels = [luminance(ground), luminance([...ground, [getComputedStyle(element).color, opacity(element)]])];
      const ratio = (Math.max(...levels) + 0.05) / (Math.min(...levels) + 0.05);
      const name = element.closest("[aria-label], [class]:not(svg)");
      return ratio < 4.5 ? [`${ratio.toFixed(2)} ${name?.className} ${name?.ariaLabel} ${element.textContent}`] : [];
    });
}"""
