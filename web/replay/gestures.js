// The mouse, the wheel and fingers on the timeline.
import { pan, view, zoom } from "./view.js";

const LEAST_DRAG_PIXELS = 4;
const ZOOM_PER_PIXEL = 0.0025;
// A touchpad's pinch comes as small turns of the wheel with Ctrl held.
const ZOOM_PER_PINCH_PIXEL = 0.01;
const LINE_PIXELS = 30;

/**
 * A drag on one of `element`'s plots scrolls, unless `picks(event)`: then `onstretch(from, to)` follows it.
 * `onclick(time, plot, secondsPerPixel)` hears of a press that did not move.
 */
export function addGestures(element, { picks, onstretch, onclick }) {
  /** Pointer id -> where it last was. */
  const pointers = new Map();
  let press = null;
  const shareAt = (clientX) => (clientX - element.getBoundingClientRect().left) / element.clientWidth;
  const timeAt = (clientX) => view.start + Math.max(0, Math.min(1, shareAt(clientX))) * view.span;

  function onwheel(event) {
    if (!event.target.closest(".surface")) return;
    event.preventDefault();
    const [across, down] = [event.deltaX, event.deltaY].map((delta) => (event.deltaMode ? LINE_PIXELS * delta : delta));
    const isPinch = event.ctrlKey && Math.abs(down) < LINE_PIXELS;
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) pan((across || down) / element.clientWidth);
    else zoom(Math.exp(down * (isPinch ? ZOOM_PER_PINCH_PIXEL : ZOOM_PER_PIXEL)), shareAt(event.clientX));
  }

  function onpointerdown(event) {
    const plot = event.target.closest(".surface");
    if (!plot || event.button) return;
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event.clientX);
    const isAlone = pointers.size === 1;
    press = {
      plot,
      x: event.clientX,
      time: timeAt(event.clientX),
      isPicking: isAlone && picks(event),
      hasMoved: !isAlone,
    };
  }

  function onpointermove({ pointerId, clientX }) {
    if (!pointers.has(pointerId)) return;
    press.hasMoved ||= Math.abs(clientX - press.x) >= LEAST_DRAG_PIXELS;
    if (!press.hasMoved) return;
    const before = pointers.get(pointerId);
    const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
    pointers.set(pointerId, clientX);
    const distance = (x) => Math.max(LINE_PIXELS, Math.abs(x - other));
    if (other !== undefined) zoom(distance(before) / distance(clientX), shareAt(other));
    else if (press.isPicking) onstretch(press.time, timeAt(clientX));
    else pan((before - clientX) / element.clientWidth);
  }

  function onrelease({ type, pointerId }) {
    if (pointers.delete(pointerId) && type === "pointerup" && !press.hasMoved)
      onclick(press.time, press.plot, view.span / element.clientWidth);
  }

  element.addEventListener("wheel", onwheel, { passive: false });
  element.addEventListener("pointerdown", onpointerdown);
  element.addEventListener("pointermove", onpointermove);
  for (const type of ["pointerup", "pointercancel"]) element.addEventListener(type, onrelease);
}
