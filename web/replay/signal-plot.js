// The waveform over the features, with lost audio and changes of the settings.
import { on } from "../core/bus.js";
import { duration } from "../core/format.js";
import { themeValue } from "../draw/colours.js";
import { HeatMap, valueRange } from "../draw/heat-map.js";
import { drawTag } from "../draw/tag.js";
import { drawAudio, drawGaps, EM, plot, within } from "./painting.js";
import { audioTiles } from "./pictures.js";
import { session } from "./session.js";
import { COLUMNS } from "./tiles.js";

const WAVE_SHARE = 0.55;
const C0_SHARE = 0.14;
const BAND_GAP = 3;
const MOST_LETTERS = 44;

let heatMaps = new WeakMap();
on("theme", () => (heatMaps = new WeakMap()));

export function signalPlot() {
  return plot("audio-plot", "Waveform and features", (context, scale, height) => {
    const { whole } = audioTiles();
    const waveHeight = whole?.rows === 0 ? height : Math.round(height * WAVE_SHARE);
    drawAudio(context, scale, { y: 6, height: waveHeight - 12 }, "wave");
    if (whole?.rows) drawFeatures(context, scale, { y: waveHeight, height: height - waveHeight }, bandsOf(whole));
    drawGaps(context, scale, height);
    const { gaps, changes } = session.replay;
    const lost = within(gaps, scale).map(({ start, stop }) => ({
      time: start,
      text: `${duration(1000 * (stop - start))} lost`,
    }));
    drawNotes(context, scale, lost, { y: waveHeight - EM, height: 0, fill: "bad", ink: "on-accent" });
    const changed = changes.filter(({ time }) => time >= scale.start && time <= scale.stop);
    drawNotes(context, scale, changed, { y: EM, height, fill: "muted", ink: "card" });
  });
}

/** Colours come from the whole recording, so that tiles agree. c0 dwarfs the rest, and has a scale of its own. */
function bandsOf({ values, rows, isLogMel }) {
  const band = (ramp, first, end, from, to) => ({
    ramp,
    first,
    end,
    from,
    to,
    ...valueRange(values, rows, { first, end }),
  });
  if (isLogMel || rows === 1) return [band("sequential", 0, rows, 0, 1)];
  const shape = band("diverging", 1, rows, 0, 1 - C0_SHARE);
  const high = 0.7 * Math.max(shape.high, -shape.low, 0.01);
  return [{ ...shape, low: -high, high }, band("sequential", 0, 1, 1 - C0_SHARE, 1)];
}

function drawFeatures(context, scale, area, bands) {
  audioTiles().draw(context, scale, (tile, { x, width }) => {
    if (tile.rows !== bands[0].end) return;
    if (!heatMaps.has(tile)) {
      heatMaps.set(tile, new HeatMap(COLUMNS, tile.rows));
      for (const band of bands) heatMaps.get(tile).paint(tile.values, band);
    }
    for (const band of bands) {
      const y = area.y + band.from * area.height + (band.from ? BAND_GAP : 0);
      heatMaps.get(tile).draw(context, { x, width, y, height: area.y + band.to * area.height - y }, band);
    }
  });
}

/** A line at each time, and a tag where the one before leaves room. */
function drawNotes(context, scale, notes, { y, height, fill, ink }) {
  let free = -Infinity;
  for (const { time, text } of notes) {
    const x = Math.max(0, Math.round(scale.x(time)));
    context.fillStyle = themeValue(fill);
    context.fillRect(x, 0, 1, height);
    if (x >= free) free = x + drawTag(context, text, { x, y, em: EM, fill, ink, mostLetters: MOST_LETTERS }) + 4;
  }
}
