// The whole recording in one strip, with a window on the part that the timeline shows.
import { on, onAny } from "../core/bus.js";
import { h } from "../core/dom.js";
import { drawAudio, drawGaps, drawSymbol, plot, spaced } from "./painting.js";
import { audioTiles } from "./pictures.js";
import { selection } from "./selection.js";
import { session } from "./session.js";
import { centreOn, view, wholeSpan } from "./view.js";

const SYMBOL = 10;

export function overview() {
  const whole = () => ({ start: 0, span: wholeSpan() });
  const surface = plot("overview", "The whole recording", draw, whole);
  const frame = surface.element.appendChild(h("div.window"));
  let isComplete = false;
  let grip = 0;

  function draw(context, scale, height) {
    drawAudio(context, scale, { y: SYMBOL + 4, height: height - SYMBOL - 6 }, "muted");
    isComplete = audioTiles().isSharp(context);
    drawGaps(context, scale, height);
    for (const { finding, x } of spaced(selection.lane.findings, scale, SYMBOL))
      drawSymbol(context, finding.kind, { x, y: SYMBOL / 2 + 3, size: SYMBOL });
  }

  function timeAt({ clientX }) {
    const { left, width } = surface.element.getBoundingClientRect();
    return ((clientX - left) / width) * wholeSpan();
  }

  function place() {
    frame.style.left = `${(100 * view.start) / wholeSpan()}%`;
    frame.style.width = `${(100 * view.span) / wholeSpan()}%`;
  }

  surface.element.addEventListener("pointerdown", (event) => {
    if (!session.replay || event.button) return;
    surface.element.setPointerCapture(event.pointerId);
    const offset = timeAt(event) - view.start - view.span / 2;
    grip = Math.abs(offset) <= view.span / 2 ? offset : 0;
    centreOn(timeAt(event) - grip);
  });
  surface.element.addEventListener("pointermove", (event) => {
    if (surface.element.hasPointerCapture(event.pointerId)) centreOn(timeAt(event) - grip);
  });
  on("replay-view", place);
  on("replay-tile", () => isComplete || surface.redraw());
  onAny(["replay", "replay-selection"], surface.redraw);
  place();
  return surface.element;
}
