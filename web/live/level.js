// Level, gain, warnings, latency and lost audio.
import { browserMicrophone } from "../audio/browser-microphone.js";
import { changeSettings } from "../core/api.js";
import { onAny } from "../core/bus.js";
import { card, fill, h, setText, whenChanged } from "../core/dom.js";
import { decibels, duration, kilohertz } from "../core/format.js";
import { icon } from "../core/icons.js";
import { addShortcut } from "../core/shortcuts.js";
import { serverSlider, sliderField } from "../core/slider.js";
import { onStatus, state } from "../core/state.js";
import { framePainter } from "../draw/frames.js";

const FLOOR_DB = -70;
const HOLD_MS = 1500;
const KEY_STEP_DB = 2;
const presentMeter = () => (state.stalled.has("meter") ? null : state.meter);
const shareOf = (db) => Math.max(0, Math.min(1, 1 - db / FLOOR_DB));

export function levelPanel() {
  const send = (gain_db) => changeSettings({ gain_db });
  const gain = serverSlider({ label: "Gain", min: -40, max: 40, step: 1, format: decibels, send });
  onStatus((status) => gain.show(status.gain_db));
  const nudge = (amount) => () => gain.nudge(amount, "Gain");
  addShortcut({ keys: ["-"], description: "Less gain", run: nudge(-KEY_STEP_DB), page: "live", repeats: true });
  addShortcut({ keys: ["+", "="], description: "More gain", run: nudge(KEY_STEP_DB), page: "live", repeats: true });

  const reading = h("span.value");
  return card(
    "level",
    "Level",
    reading,
    levelMeter(reading),
    warningList(),
    sliderField("Gain", gain),
    healthFigures(),
  );
}

export function levelMeter(reading) {
  const [peakBar, rmsBar] = [h("div.bar.peak"), h("div.bar")];
  const track = h(
    "div.track",
    { role: "meter", "aria-label": "Peak level in dBFS", "aria-valuemin": FLOOR_DB, "aria-valuemax": 0 },
    peakBar,
    rmsBar,
  );
  const target = h("div.target", { hidden: true });
  const legend = h("p.hint.legend", { hidden: true });
  const element = h("div.meter", {}, h("div.gauge", {}, track, target), legend);
  let held = { db: FLOOR_DB, since: 0 };

  const repaint = framePainter(element, (now) => {
    const meter = presentMeter();
    const { peak_db: peak = FLOOR_DB, rms_db: rms = FLOOR_DB } = meter ?? {};
    if (peak >= held.db || now - held.since > HOLD_MS) held = { db: peak, since: now };
    peakBar.style.transform = `scaleX(${shareOf(peak)})`;
    rmsBar.style.transform = `scaleX(${shareOf(rms)})`;
    track.setAttribute("aria-valuenow", Math.round(FLOOR_DB * (1 - shareOf(peak))));
    track.classList.toggle("clipping", Boolean(meter) && held.db > -0.1);
    setText(reading, meter ? `peak ${decibels(held.db, "dBFS")}` : "");
  });
  onAny(["meter", "stalled", "stream", "connection"], repaint);
  onStatus(({ model: { speech_peak_db: trained } }) => {
    target.hidden = legend.hidden = trained === null;
    if (trained === null) return;
    target.style.left = `${100 * shareOf(trained)}%`;
    setText(legend, `Training speech peaks at ${decibels(trained, "dBFS")}`);
  });
  return element;
}

function warningList() {
  const list = h("ul.warnings", { "aria-label": "Warnings" });
  const show = whenChanged((messages) =>
    fill(
      list,
      messages.map((message) => h("li.callout", {}, icon("warning"), message)),
    ),
  );
  onAny(["meter", "stream", "connection"], () => show(state.meter?.warnings.map(({ message }) => message) ?? []));
  return list;
}

function healthFigures() {
  const [latency, dropped, rate] = [h("dd"), h("dd"), h("dd")];
  const figure = (name, title, value) => h("div", { title }, h("dt", {}, name), value);
  const element = h(
    "dl.figures",
    {},
    figure("Latency", "From audio reaching kwscope to its decision", latency),
    figure("Dropped", "Audio that this stream has lost", dropped),
    figure("Rate", "The source's sample rate", rate),
  );
  function show() {
    const { meter } = state;
    const lost = (meter?.lost_ms ?? 0) + (browserMicrophone.capture ? browserMicrophone.droppedMs : 0);
    setText(latency, presentMeter() ? duration(meter.latency_ms) : "–");
    setText(dropped, meter ? duration(lost) : "–");
    setText(rate, meter ? kilohertz(meter.rate) : "–");
    dropped.classList.toggle("bad", lost > 0);
  }
  onStatus(show, ["meter", "stalled", "connection"]);
  return element;
}
