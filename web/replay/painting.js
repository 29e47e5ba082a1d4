// Drawing that the timeline's plots share.
import { iconPath } from "../core/icons.js";
import { themeValue } from "../draw/colours.js";
import { valueRange } from "../draw/heat-map.js";
import { drawingSurface } from "../draw/surface.js";
import { drawWaveform } from "../draw/waveform.js";
import { endOf, KINDS } from "./kinds.js";
import { audioTiles } from "./pictures.js";
import { session } from "./session.js";
import { COLUMNS } from "./tiles.js";
import { scaleOf, view } from "./view.js";

export const EM = 11.5;
const LEAST_FULL_SCALE = 0.2;

/** A canvas on the time axis. `draw(context, scale, height)` runs only while a replay is open. */
export function plot(name, label, draw, shown = () => view) {
  const surface = drawingSurface(label, (context, { width, height }) => {
    if (!session.replay) return;
    context.font = `600 ${EM}px ${themeValue("font")}`;
    context.textBaseline = "middle";
    draw(context, scaleOf(width, shown()), height);
  });
  surface.element.classList.add(name);
  return surface;
}

export const within = (stretches, scale) =>
  stretches.filter((stretch) => endOf(stretch) >= scale.start && stretch.start <= scale.stop);

export function drawAudio(context, scale, { y, height }, colour) {
  const tiles = audioTiles();
  const { low, high } = valueRange(tiles.whole?.envelope ?? [], 2);
  const fullScale = Math.max(LEAST_FULL_SCALE, high, -low);
  tiles.draw(context, scale, ({ envelope }, { x, width, from, to }) => {
    const step = width / COLUMNS;
    const box = { x: x + from * step, width: (to - from) * step, y, height };
    drawWaveform(context, envelope.subarray(2 * from, 2 * to), box, { colour: themeValue(colour), fullScale });
  });
}

/** Shade where audio was lost. */
export function drawGaps(context, scale, height) {
  context.fillStyle = themeValue("bad");
  context.globalAlpha = 0.22;
  for (const { start, stop } of within(session.replay.gaps, scale))
    context.fillRect(scale.x(start), 0, Math.max(1, scale.x(stop) - scale.x(start)), height);
  context.globalAlpha = 1;
}

/** The findings that have room for a symbol of `size` pixels, each with its `x`. The gravest win. */
export function spaced(findings, scale, size) {
  // Slots are fixed in time, so that symbols do not flicker as the view scrolls.
  const slots = new Map();
  for (const finding of within(findings, scale)) {
    const slot = Math.floor(finding.time / (size * scale.secondsPerPixel));
    if (!slots.has(slot) || KINDS[finding.kind].rank > KINDS[slots.get(slot).kind].rank) slots.set(slot, finding);
  }
  const placed = [];
  for (const finding of slots.values()) {
    const [x, before] = [scale.x(finding.time), placed.at(-1)];
    if (!before || x - before.x >= 0.75 * size) placed.push({ finding, x });
    else if (KINDS[finding.kind].rank > KINDS[before.finding.kind].rank) Object.assign(before, { finding, x });
  }
  return placed;
}

export function drawSymbol(context, kind, { x, y, size }) {
  context.save();
  context.translate(x - size / 2, y - size / 2);
  context.scale(size / 24, size / 24);
  Object.assign(context, {
    strokeStyle: themeValue(KINDS[kind].colour),
    lineWidth: 3.2,
    lineCap: "round",
    lineJoin: "round",
  });
  context.stroke(iconPath(KINDS[kind].symbol));
  context.restore();
}
