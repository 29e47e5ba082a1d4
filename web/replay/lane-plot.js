// One lane's scores against its thresholds, under a row of its findings.
import { percent } from "../core/format.js";
import { themeValue } from "../draw/colours.js";
import { drawTag, shortened } from "../draw/tag.js";
import { KINDS, peakPercent } from "./kinds.js";
import { drawGaps, drawSymbol, EM, plot, spaced } from "./painting.js";
import { scoreTiles } from "./pictures.js";
import { selection } from "./selection.js";
import { session } from "./session.js";
import { COLUMNS } from "./tiles.js";

const SYMBOL = 14;
const SYMBOL_ROW = 24;
const THRESHOLD_REACH_SECONDS = 0.4;
const LEAST_SCORE = 0.02;
// Further out, a word is a few pixels wide, and outlines would only cost time.
const OUTLINED_SECONDS_PER_PIXEL = 0.12;

export function lanePlot(id) {
  return plot("lane-plot", "Scores against their thresholds", (context, scale, height) => {
    const lane = session.replay.lanes.find((other) => other.id === id);
    if (!lane) return;
    const y = (score) => height - 1 - score * (height - 1 - SYMBOL_ROW);
    const { label } = selection.mark ?? selection.finding ?? {};
    const keyword = lane.keywords.includes(label) ? label : null;
    drawGaps(context, scale, height);
    scoreTiles(lane).draw(context, scale, ({ curves }, box) => {
      const isOutlined = scale.secondsPerPixel < OUTLINED_SECONDS_PER_PIXEL;
      fillCurve(context, curves.get(""), box, y, { colour: "muted", alpha: isOutlined ? 0.14 : 0.4 });
      fillCurve(context, curves.get(keyword), box, y, { colour: "wave", alpha: isOutlined ? 0.3 : 0.9 });
      if (!isOutlined) return;
      for (const [name, curve] of curves) if (name && name !== keyword) strokeCurve(context, curve, box, y, "muted", 1);
      if (curves.has(keyword)) strokeCurve(context, curves.get(keyword), box, y, "wave", 2);
    });
    drawFindings(context, scale, lane.findings, y);
    drawThreshold(context, scale, lane.thresholds, keyword, y);
  });
}

function fillCurve(context, curve, { x, width, from, to }, y, { colour, alpha }) {
  if (!curve) return;
  // On whole pixels, or the seams of translucent bars would show.
  const edge = (column) => Math.round(x + (column * width) / COLUMNS);
  Object.assign(context, { fillStyle: themeValue(colour), globalAlpha: alpha });
  for (let column = from; column < to; column++) {
    const score = curve[column];
    if (score >= LEAST_SCORE)
      context.fillRect(edge(column), y(score), edge(column + 1) - edge(column), y(0) - y(score));
  }
  context.globalAlpha = 1;
}

function strokeCurve(context, curve, { x, width, from, to }, y, colour, lineWidth) {
  Object.assign(context, { strokeStyle: themeValue(colour), lineWidth, lineJoin: "round" });
  context.beginPath();
  let isDrawing = false;
  for (let column = from; column < to; column++) {
    const isRaised =
      curve[column - 1] >= LEAST_SCORE || curve[column] >= LEAST_SCORE || curve[column + 1] >= LEAST_SCORE;
    const isShown = isRaised && !Number.isNaN(curve[column]);
    if (isShown) context[isDrawing ? "lineTo" : "moveTo"](x + ((column + 0.5) * width) / COLUMNS, y(curve[column]));
    isDrawing = isShown;
  }
  context.stroke();
}

/** Each has its own keyword's threshold across it, since keywords' thresholds differ. */
function drawFindings(context, scale, findings, y) {
  const placed = spaced(findings, scale, SYMBOL);
  const reach = Math.max(2, Math.min(2 * SYMBOL, THRESHOLD_REACH_SECONDS / scale.secondsPerPixel));
  context.textAlign = "left";
  placed.forEach(({ finding, x }, index) => {
    const { kind, label, peak, threshold } = finding;
    drawSymbol(context, kind, { x, y: SYMBOL_ROW / 2, size: SYMBOL });
    if (label === null) return;
    context.fillStyle = themeValue("warn");
    if (threshold !== null) context.fillRect(x - reach, y(threshold) - 1, 2 * reach, 2);
    const room = Math.min(scale.width + SYMBOL / 2, placed[index + 1]?.x ?? Infinity) - x - SYMBOL - 6;
    if (room < EM) return;
    const texts = [peak !== null && `${shortened(label)} ${peakPercent(finding)}`, shortened(label)];
    const text = texts.find((candidate) => candidate && context.measureText(candidate).width <= room);
    context.fillStyle = themeValue(KINDS[kind].colour);
    if (text) context.fillText(text, x + SYMBOL / 2 + 2, SYMBOL_ROW / 2 + 0.5);
  });
}

/** A dashed line for the chosen keyword, or else where all keywords have the same threshold. */
function drawThreshold(context, scale, thresholds, keyword, y) {
  let latest = null;
  Object.assign(context, { strokeStyle: themeValue("warn"), lineWidth: 1 });
  context.beginPath();
  thresholds.forEach(({ time, values }, index) => {
    const end = thresholds[index + 1]?.time ?? Infinity;
    const levels = new Set(
      Object.entries(values).flatMap(([label, level]) => (!keyword || label === keyword ? level : [])),
    );
    if (levels.size !== 1 || end <= scale.start || time > scale.stop) return;
    [latest] = levels;
    const top = Math.round(y(latest)) + 0.5;
    context.moveTo(Math.max(0, scale.x(time)), top);
    context.lineTo(Math.min(scale.width, scale.x(end)), top);
  });
  context.setLineDash([4, 4]);
  context.stroke();
  context.setLineDash([]);
  if (latest === null) return;
  const text = keyword ? `“${shortened(keyword, 12)}” ${percent(latest)}` : percent(latest);
  const top = y(latest) + (latest > 0.4 ? EM : -EM);
  // At the edge where it does not hide the selection.
  const isLeftward = scale.x(selection.stretch?.start ?? scale.start) < scale.width / 2;
  drawTag(context, text, {
    x: isLeftward ? scale.width - 3 : 3,
    y: top,
    em: EM,
    fill: "card",
    ink: "warn",
    isLeftward,
  });
}
