// The sample under the cursor: its waveform, its features, its history, and trimming it.
import { playAudio } from "../audio/player.js";
import { request } from "../core/api.js";
import { on } from "../core/bus.js";
import { card, facts, fill, h, setText, whenChanged } from "../core/dom.js";
import { decibels, percent } from "../core/format.js";
import { icon } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { state } from "../core/state.js";
import { themeValue } from "../draw/colours.js";
import { drawingSurface } from "../draw/surface.js";
import { drawWaveform } from "../draw/waveform.js";
import { FeaturePicture } from "../live/feature-picture.js";
import { qualityBadges } from "./fields.js";
import { addCollectKey } from "./keys.js";
import { audioOf, labelName, trim } from "./samples.js";

const WAVE_SHARE = 0.45;
const STEP_SECONDS = 0.01;
const LABELLERS = { person: "a person", model: "the model; not confirmed", unknown: "not known" };

export function detailPanel() {
  let [sample, envelope, features] = [null, null, null];
  const surface = drawingSurface("The sample's waveform, and below it its features", draw);
  const edge = (name) =>
    h("input", { type: "range", min: 0, step: STEP_SECONDS, "aria-label": name, oninput: showTrim, onkeydown });
  const [from, to] = [edge("Trim from"), edge("Trim to")];
  const kept = () => [from.valueAsNumber, to.valueAsNumber].sort((one, other) => one - other);
  const trimButton = h("button", { onclick: applyTrim }, icon("cut"), "Trim");
  const play = h("button", { onclick: hear }, icon("play"), "Play");
  const [title, span, history] = [h("div.row.sample-title"), h("span.value.push"), h("div")];
  const [edges, tools] = [h("div.edges", {}, from, to), h("div.row", {}, play, trimButton, span)];
  const body = h("div.stack", { hidden: true }, title, surface.element, edges, tools, history);
  const nothing = h("p.hint", {}, "A sample's waveform and features appear here.");

  function hear() {
    playAudio(trimButton.disabled ? audioOf(sample) : `${audioOf(sample)}?start=${kept()[0]}&stop=${kept()[1]}`, play);
  }

  async function applyTrim() {
    const [trimmed, times] = [sample, kept()];
    // At once, so that a second press finds nothing to trim.
    setEdges(0, to.max);
    await trim(trimmed, ...times).catch((error) => {
      if (sample?.id === trimmed.id) setEdges(...times);
      notifyError(error);
    });
  }

  function setEdges(start, stop) {
    [from.value, to.value] = [start, stop];
    showTrim();
  }

  function onkeydown({ key }) {
    if (key === "Enter") trimButton.click();
  }

  function showTrim() {
    const [start, stop] = kept();
    trimButton.disabled = sample.deleted || (start === 0 && stop >= Number(to.max));
    setText(span, `${start.toFixed(2)} to ${Math.min(stop, sample.seconds).toFixed(2)} s`);
    surface.redraw();
  }

  function draw(context, { width, height }) {
    if (!envelope) return;
    const fullScale = Math.max(0.05, ...envelope.map(Math.abs));
    const split = Math.round(height * WAVE_SHARE);
    drawWaveform(
      context,
      envelope,
      { x: 0, y: 4, width, height: split - 10 },
      { colour: themeValue("wave"), fullScale },
    );
    features?.invalidate();
    features?.draw(context, { x: 0, y: split, width, height: height - split });
    const [left, right] = kept().map((time) => (time / sample.seconds) * width);
    Object.assign(context, { fillStyle: themeValue("card"), globalAlpha: 0.75 });
    context.fillRect(0, 0, left, height);
    context.fillRect(right, 0, Math.max(0, width - right), height);
    context.globalAlpha = 1;
  }

  const loadPicture = whenChanged(async (id, digest, isMissing) => {
    envelope = features = null;
    from.max = to.max = (Math.ceil(sample.seconds / STEP_SECONDS) * STEP_SECONDS).toFixed(2);
    [from.value, to.value] = [0, to.max];
    if (isMissing) return;
    // A sample that has just gone leaves the list too.
    const picture = await request("GET", `/api/samples/${id}/picture`).catch(() => null);
    if (!picture || sample?.id !== id || sample.digest !== digest) return;
    ({ envelope } = picture);
    surface.redraw();
    if (!picture.features.length) return;
    // The picture's clock counts frames, since a long recording's are thinned out.
    const frontend = { ...state.status?.model.frontend, frame_step: 1, sample_rate: 1 };
    features = new FeaturePicture(picture.features[0].length, picture.features.length, frontend);
    features.add(picture.features.length, picture.features);
  });

  on("sample", (shown) => {
    sample = shown;
    [body.hidden, nothing.hidden] = [!sample, Boolean(sample)];
    if (!sample) return;
    loadPicture(sample.id, sample.digest, sample.missing);
    for (const part of [surface.element, edges, tools]) part.hidden = sample.missing;
    showTrim();
    fill(title, h("bdi", {}, labelName(sample.label)), qualityBadges(sample));
    fill(history, facts(historyOf(sample).filter(([, value]) => value)));
  });
  addCollectKey({ keys: ["E"], description: "Trim its edges (← →, Tab, then Enter)", run: () => from.focus() });
  return card("sample", "Sample", null, body, nothing);
}

function historyOf(sample) {
  return [
    ["Speaker", h("bdi", {}, sample.speaker)],
    ["Labelled by", LABELLERS[sample.labelled_by]],
    ["Model hears", sample.heard && `${sample.heard}, ${percent(sample.heard_score)}`],
    ["Peak", decibels(sample.peak_db, "dBFS")],
    [
      "Through",
      [sample.device || sample.source, sample.gain_db && decibels(sample.gain_db)].filter(Boolean).join(", "),
    ],
    ["Firmware", [sample.firmware, sample.has_board_features && "features stored"].filter(Boolean).join(", ")],
    ["Recorded", new Date(sample.recorded * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })],
    ["File", sample.path],
  ];
}
