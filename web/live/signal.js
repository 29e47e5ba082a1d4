// The waveform and the features on one time axis, with detections and lost audio marked.
import { on } from "../core/bus.js";
import { card, h, setText } from "../core/dom.js";
import { duration } from "../core/format.js";
import { leadingEngine, onStatus, state } from "../core/state.js";
import { themeValue } from "../draw/colours.js";
import { valueRange } from "../draw/heat-map.js";
import { Strip } from "../draw/strip.js";
import { drawingSurface } from "../draw/surface.js";
import { drawTag } from "../draw/tag.js";
import { drawWaveform } from "../draw/waveform.js";
import { FeaturePicture } from "./feature-picture.js";
import { ScrollClock } from "./scroll-clock.js";

const MOST_SECONDS = 8;
const KEPT_SECONDS = MOST_SECONDS + 1.5;
const LEAST_PIXELS_PER_SECOND = 70;
const LEAST_FULL_SCALE = 0.05;
const MOST_MARKS = 100;
const TAG_SECONDS = 1;
const WAVE_SHARE = 0.44;

const featureName = ({ microfrontend, n_dct: cepstra, deltas }) =>
  (microfrontend ? "microfrontend bands" : cepstra === 0 ? "log-mel bands" : "MFCCs") + (deltas ? " with deltas" : "");
const emptyScene = () => ({
  clock: new ScrollClock(),
  wave: null,
  picture: null,
  marks: [],
  fullScale: LEAST_FULL_SCALE,
});

export function signalPanel() {
  let scene = emptyScene();
  const surface = drawingSurface("Waveform and features of the last seconds", (context, frame) =>
    draw(context, frame, scene),
  );
  const caption = h("span.hint");

  function mark(details) {
    scene.marks = [...scene.marks.filter(({ end }) => end > scene.clock.latest - KEPT_SECONDS), details].slice(
      -MOST_MARKS,
    );
    surface.redraw();
  }

  onStatus(({ model }) =>
    setText(caption, model.frames ? `Waveform and ${featureName(model.frontend)}` : "Waveform"),
  );
  on("stream", () => {
    // The last picture of a stream that has ended stays.
    if (state.status.stream) scene = emptyScene();
    surface.redraw();
  });
  on("theme", () => scene.picture?.invalidate());
  on("waveform", ({ time, step, min, max }) => {
    scene.wave ??= new Strip(2, step, KEPT_SECONDS);
    scene.wave.write(
      time,
      min.map((least, index) => [least, max[index]]),
    );
    scene.clock.latest = scene.wave.endTime;
    surface.redraw();
  });
  on("scores", ({ engine, times, features }) => {
    const { model } = state.status;
    if (!features?.[0]?.length || !model.frames || engine !== leadingEngine()) return;
    const rows = features[0][0].length;
    if (scene.picture?.strip.rows !== rows) scene.picture = new FeaturePicture(rows, KEPT_SECONDS, model.frontend);
    features.forEach((frames, index) => scene.picture.add(times[index], frames));
    if (!scene.wave) scene.clock.latest = times.at(-1);
    surface.redraw();
  });
  on("detection", ({ stream, engine, label, time }) => {
    if (stream !== state.status.stream) return;
    const isHost = engine === "host";
    const start = time - state.status.model.clip_seconds;
    mark({
      start,
      end: time,
      text: isHost ? label : `${label} · ${engine}`,
      colour: isHost ? "accent" : "board",
      row: isHost ? 0 : 1,
    });
  });
  on("gap", ({ time, duration: seconds }) => {
    // Gaps in quick succession share one tag, which would otherwise cover its neighbours.
    const earlier = scene.marks.findLast(({ lost, end }) => lost && end > time - TAG_SECONDS);
    if (earlier) earlier.text = "";
    const lost = seconds + (earlier?.lost ?? 0);
    mark({ start: time, end: time + seconds, lost, text: `${duration(lost * 1000)} lost`, colour: "bad", row: 2 });
  });

  return card("signal.on-stage", "Signal", caption, surface.element);
}

function draw(context, { width, height, now }, scene) {
  const isMoving = scene.clock.tick(now);
  const em = Math.max(11, Math.min(20, width / 70));
  const pixelsPerSecond = Math.max(LEAST_PIXELS_PER_SECOND, width / MOST_SECONDS);
  const xOf = (time) => width - (scene.clock.time - time) * pixelsPerSecond;
  const spanOf = (strip) => ({ x: xOf(strip.startTime), width: (strip.endTime - strip.startTime) * pixelsPerSecond });
  const plotHeight = height - 1.7 * em;
  const waveBox = { y: 0, height: Math.round(plotHeight * WAVE_SHARE) };
  const pictureBox = { y: waveBox.height + 4, height: plotHeight - waveBox.height - 4 };

  context.font = `500 ${em}px ${themeValue("font")}`;
  context.textBaseline = "middle";
  context.fillStyle = themeValue("well");
  for (const box of [waveBox, pictureBox]) context.fillRect(0, box.y, width, box.height);
  drawAxis(context, { width, waveHeight: waveBox.height, y: height - 0.6 * em, pixelsPerSecond });

  if (scene.wave) {
    const { low, high } = valueRange(scene.wave.values, 2);
    scene.fullScale += 0.1 * (Math.max(LEAST_FULL_SCALE, 1.1 * Math.max(high, -low)) - scene.fullScale);
    const box = { ...spanOf(scene.wave), y: 1.2 * em, height: waveBox.height - 1.6 * em };
    drawWaveform(context, scene.wave.values, box, { colour: themeValue("wave"), fullScale: scene.fullScale });
  }
  const bands = scene.picture?.draw(context, { ...spanOf(scene.picture.strip), ...pictureBox }) ?? [];
  for (const band of bands)
    drawTag(context, band.label, {
      x: 4,
      y: band.y + Math.min(band.height / 2, em + 2),
      em,
      fill: "card",
      ink: "muted",
    });

  context.font = `650 ${1.1 * em}px ${themeValue("font")}`;
  for (const { start, end, text, colour, row } of scene.marks) {
    const [left, right] = [xOf(start), xOf(end)];
    context.fillStyle = themeValue(colour);
    context.globalAlpha = 0.11;
    context.fillRect(left, 0, right - left, waveBox.height);
    context.globalAlpha = 1;
    context.fillRect(right - 1, 0, 2, plotHeight);
    const y = Math.min(waveBox.height - 0.9 * em, (0.9 + 1.9 * row) * em);
    if (text) drawTag(context, text, { x: right + 1, y, em: 1.1 * em, fill: colour, ink: "on-accent", isLeftward: true });
  }
  return isMoving;
}

function drawAxis(context, { width, waveHeight, y, pixelsPerSecond }) {
  for (let seconds = 0; seconds * pixelsPerSecond < width - 20; seconds++) {
    const x = Math.round(width - seconds * pixelsPerSecond);
    context.fillStyle = themeValue("line");
    context.fillRect(x, 0, 1, waveHeight);
    context.fillStyle = themeValue("muted");
    context.textAlign = seconds ? "center" : "right";
    context.fillText(seconds ? `−${seconds} s` : "now", x, y);
  }
}
