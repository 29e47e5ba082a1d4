// The card in which every plot shares one time axis.
import { on, onAny } from "../core/bus.js";
import { card, fill, h, setText } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { addGestures } from "./gestures.js";
import { addReplayKey, keyButton } from "./keys.js";
import { clockTime, endOf, KINDS, kindSymbol } from "./kinds.js";
import { laneRows } from "./lane-rows.js";
import { overview } from "./overview.js";
import { moveCursor, playback, togglePlayback } from "./playback.js";
import { select, selection } from "./selection.js";
import { session } from "./session.js";
import { signalPlot } from "./signal-plot.js";
import { axisPlot, marksPlot } from "./strips.js";
import { pan, showWhole, view, zoom } from "./view.js";

const KEY_ZOOM = 1.6;
const KEY_PAN = 0.2;
const REACH_PIXELS = 8;
const LEAST_STRETCH_SECONDS = 0.02;

export function timelineCard() {
  const [axis, signal, marks, lanes] = [axisPlot(), signalPlot(), marksPlot(), laneRows()];
  const [band, cursor, position] = [h("div.picked"), h("div.cursor"), h("span.value.position")];
  const plots = h("div.plots", {}, axis.element, signal.element, marks.element, lanes.element, band, cursor);
  const play = keyButton({ picture: "play", keys: ["Space", " "], description: "Play or stop", run: togglePlayback });
  const place = (time) => (100 * (time - view.start)) / view.span;

  function showCursor() {
    cursor.hidden = !playback.isPlaying && Boolean(selection.stretch);
    cursor.style.left = `${place(playback.time)}%`;
    setText(position, `${clockTime(playback.time)} / ${clockTime(session.replay?.seconds ?? 0)}`);
    if (play.ariaPressed === String(playback.isPlaying)) return;
    fill(play, icon(playback.isPlaying ? "stop" : "play")).ariaPressed = playback.isPlaying;
  }

  function show() {
    for (const plot of [axis, signal, marks, lanes]) plot.redraw();
    const { start, stop } = selection.stretch ?? {};
    band.hidden = !selection.stretch || stop < view.start || start > view.start + view.span;
    if (!band.hidden) Object.assign(band.style, { left: `${place(start)}%`, right: `${100 - place(stop)}%` });
    showCursor();
  }

  function onclick(time, plot, secondsPerPixel) {
    const lane = lanes.laneOf(plot) ?? selection.lane;
    const [type, items] = plot === marks.element ? ["mark", session.replay.marks] : ["finding", lane.findings];
    const reach = REACH_PIXELS * secondsPerPixel;
    const distance = (item) => Math.abs((item.time ?? (item.start + item.stop) / 2) - time);
    const near =
      plot === axis.element ? [] : items.filter((item) => item.start - reach <= time && time <= endOf(item) + reach);
    select(type, near.sort((one, other) => distance(one) - distance(other))[0] ?? null, lane);
    if (!near.length) moveCursor(time);
  }

  function onstretch(from, to) {
    const [start, stop] = [Math.min(from, to), Math.min(session.replay.seconds, Math.max(from, to))];
    select("stretch", stop - start >= LEAST_STRETCH_SECONDS ? { start, stop } : null);
  }

  const picks = ({ shiftKey, target }) => shiftKey || marks.element.contains(target);
  addGestures(plots, { picks, onstretch, onclick });
  addReplayKey({ keys: ["←", "ArrowLeft"], description: "Scroll back", run: () => pan(-KEY_PAN), repeats: true });
  addReplayKey({ keys: ["→", "ArrowRight"], description: "Scroll on", run: () => pan(KEY_PAN), repeats: true });
  addReplayKey({
    keys: ["X"],
    description: "Select nothing, so that Space plays on",
    run: () => select("stretch", null),
  });
  const zooms = [
    { picture: "minus", keys: ["-"], description: "Zoom out", run: () => zoom(KEY_ZOOM, anchor()), repeats: true },
    {
      picture: "plus",
      keys: ["+", "="],
      description: "Zoom in",
      run: () => zoom(1 / KEY_ZOOM, anchor()),
      repeats: true,
    },
    { picture: "present", keys: ["0"], description: "Show the whole recording", run: showWhole },
  ];
  onAny(["replay", "replay-view", "replay-selection", "replay-tile"], show);
  on("replay-cursor", showCursor);
  show();

  const legend = Object.entries(KINDS).map(([kind, { name }]) => h("li", {}, kindSymbol(kind), name));
  return card(
    "timeline",
    "Timeline",
    [play, position, zooms.map(keyButton)],
    overview(),
    plots,
    h("ul.symbols.hint", { "aria-label": "Legend" }, legend, h("li", {}, h("span.dashes"), "Threshold")),
  );
}

/** Keys zoom about the selection while that is in view. */
function anchor() {
  const { start, stop } = selection.stretch ?? {};
  const share = ((start + stop) / 2 - view.start) / view.span;
  return share >= 0 && share <= 1 ? share : 0.5;
}
