// What to record, and from where.
import { AUDIO_ACCEPT, withHeader } from "../audio/files.js";
import { on } from "../core/bus.js";
import { card, h, setText } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { icon } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { recall } from "../core/preferences.js";
import { addShortcut } from "../core/shortcuts.js";
import { onStatus, state } from "../core/state.js";
import { levelMeter } from "../live/level.js";
import { sourceSummary } from "../live/source-summary.js";
import { SOURCES } from "../live/source.js";
import { editorName, longTakes, reviewOf } from "./claims.js";
import { field, rememberedInput, speakerInput } from "./fields.js";
import { addCollectKey } from "./keys.js";
import { NOISE, TALK } from "./samples.js";
import { guidedSession, longSession } from "./sessions.js";
import { loadTake } from "./takes.js";
import { waitingTakes } from "./waiting.js";

const ANONYMOUS = "anonymous";
const SOURCE_ORDER = ["board", "mic", "browser", "demo"];
const MODES = [
  { name: "Words", picture: "microphone", asks: ["words", "count"], hint: "Each word is prompted, found and saved." },
  { name: "Long take", picture: "cut", asks: ["words", "file"], hint: "Say them all, then check the cuts." },
  { name: "Noise", picture: "noise", asks: ["seconds"], label: NOISE, hint: "The room, with nobody speaking." },
  { name: "Talk", picture: "talk", asks: ["seconds"], label: TALK, hint: "Ordinary speech, against false alarms." },
];

export function microphonePanel() {
  const sources = SOURCE_ORDER.map((wanted) => SOURCES.find(({ kind }) => kind === wanted));
  const buttons = sources.map(({ name, picture, description, run }) =>
    h("button", { title: description, onclick: run }, icon(picture), name),
  );
  const [reading, note] = [h("span.value"), h("p.hint")];
  onStatus(({ source, board }) => {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", sources[index].kind === source.kind));
    buttons[0].hidden = !board;
    const isPassedOver = board && source.kind !== "board";
    const advice = isPassedOver ? "A model does best on the microphone that it was trained through: the board's." : "";
    setText(note, source.message ? sentence(source.message) : advice);
  });
  const choices = h("div.segments", { role: "group", "aria-label": "Source" }, buttons);
  return card("microphone", "Microphone", reading, choices, sourceSummary(), levelMeter(reading), note);
}

export function recordPanel(stage) {
  const [words, speaker] = [rememberedInput("words"), speakerInput()];
  const count = rememberedInput("count", { type: "number", min: 1, max: 1000, value: 5, required: true });
  const seconds = rememberedInput("seconds", { type: "number", min: 2, max: 600, value: 30, required: true });
  const features = h("input", { type: "checkbox" });
  const picker = h("input", { type: "file", accept: AUDIO_ACCEPT, hidden: true, onchange: cutFile });
  const fields = {
    words: field("Words, with commas", words),
    count: field("Times each", count),
    seconds: field("Seconds", seconds),
    file: h(
      "button",
      { type: "button", onclick: () => form.reportValidity() && picker.click() },
      icon("file"),
      "Cut a file",
    ),
  };
  const featuresField = h("label.tick", {}, features, "Store the board's features too");
  const hint = h("p.hint");
  const modeButtons = MODES.map((one) =>
    h("button", { type: "button", onclick: () => choose(one) }, icon(one.picture), one.name),
  );
  const form = h(
    "form.stack",
    { onsubmit: start },
    h("div.segments", { role: "group", "aria-label": "What to record" }, modeButtons),
    hint,
    fields.words,
    h("div.pair", {}, field("Speaker", speaker), fields.count, fields.seconds),
    featuresField,
    h("button.primary", { type: "submit" }, icon("record"), "Start recording"),
    fields.file,
    picker,
  );
  const waiting = waitingTakes(open);
  let [mode, session] = [MODES[0], null];

  function choose(chosen) {
    mode = chosen;
    modeButtons.forEach((button, index) => button.setAttribute("aria-pressed", MODES[index] === mode));
    for (const [name, element] of Object.entries(fields)) element.hidden = !mode.asks.includes(name);
    const changeable = session?.rename && speaker;
    for (const control of form.elements) control.disabled = Boolean(session) && control !== changeable;
    count.disabled ||= fields.count.hidden;
    seconds.disabled ||= fields.seconds.hidden;
    const { board, model } = state.status ?? {};
    featuresField.hidden =
      Boolean(mode.label) || !(board?.modes.includes("clip") && board.outputs.includes("features"));
    words.placeholder = mode === MODES[0] ? (model?.keywords.join(", ") ?? "") : "None: the model suggests labels";
    setText(hint, mode.hint);
  }

  function plan() {
    const typed = words.value
      .split(/[,;，、]/)
      .map((word) => word.trim())
      .filter(Boolean);
    return {
      words: mode.label ? [] : typed.length || mode !== MODES[0] ? typed : state.status.model.keywords,
      speaker: speaker.value || ANONYMOUS,
      count: count.valueAsNumber,
      seconds: mode.label && seconds.valueAsNumber,
      label: mode.label,
      boardFeatures: features.checked && !featuresField.hidden,
    };
  }

  function start(event) {
    event.preventDefault();
    if (!session && state.status) follow((mode === MODES[0] ? guidedSession : longSession)(stage, plan()));
  }

  async function cutFile() {
    const [picked] = picker.files;
    picker.value = "";
    const refuse = (error) => notifyError(new Error(`Cannot cut “${picked.name}”: ${error.message}`));
    const file = picked && (await withHeader(picked).catch(refuse));
    if (file && !session) follow(longSession(stage, plan(), loadTake(file)), `Nothing was saved of “${picked.name}”.`);
  }

  async function follow(started, ifFailed = "Recording stopped. What was saved before is kept.") {
    session = started;
    document.activeElement.blur();
    choose(mode);
    stage.element.scrollIntoView({ block: "nearest" });
    const said = await session.finished.catch((error) => {
      notifyError(error);
      return ifFailed;
    });
    session = null;
    choose(mode);
    rest(said);
  }

  function rest(text) {
    const keys = h("p.hint", {}, h("kbd", {}, "R"), " starts and stops. Nothing is saved until you start.");
    const said = h("div", {}, h("h2", { role: "status" }, text), keys);
    stage.show(h("div.resting", {}, icon("microphone"), said), waiting.element);
    waiting.reload();
  }

  /** The form shows the take's own speaker and words for as long as it is open. */
  async function open(take) {
    if (session) return;
    choose(MODES.find(({ label }) => label && label === take.label) ?? MODES[1]);
    const review = reviewOf(take);
    const its = { ...plan(), ...review, ...(review && { boardFeatures: review.board_features }) };
    [speaker.value, words.value, features.checked] = [its.speaker, its.words.join(", "), its.boardFeatures];
    await follow(longSession(stage, its, take));
    [speaker.value, words.value] = [recall("speaker") ?? "", recall("words") ?? ""];
  }

  // A long take outlives a reload of its tab. One that a script made is nobody's yet.
  async function resume() {
    const takes = await longTakes();
    const take = takes.findLast(({ review }) => review?.editor === editorName("collect"));
    const unclaimed = takes.findLast(({ review }) => !review);
    if (take ?? unclaimed) open(take ?? unclaimed);
  }

  speaker.addEventListener("input", () => session?.rename?.(speaker.value || ANONYMOUS));
  choose(mode);
  onStatus(() => choose(mode));
  on("page", () => session?.redo && session.stop());
  rest("Ready to record");
  resume();
  const toggle = () => (session ? session.stop() : form.requestSubmit());
  addShortcut({ keys: ["R"], description: "Start or stop recording", run: toggle, page: "collect" });
  addCollectKey({ keys: ["Backspace"], description: "Redo the last prompted word", run: () => session?.redo?.() });
  return card("record", "Record", null, form);
}
