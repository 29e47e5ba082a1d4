// The controls of the what-if lane.
import { request } from "../core/api.js";
import { on, onAny } from "../core/bus.js";
import { card, fill, h, setText, whenChanged } from "../core/dom.js";
import { decibels, percent } from "../core/format.js";
import { icon } from "../core/icons.js";
import { sliderField } from "../core/slider.js";
import { addReplayKey } from "./keys.js";
import { laneLetter } from "./kinds.js";
import { session } from "./session.js";
import { changeTrial, currentTrial, editedLane, editLane } from "./trials.js";
import { workLine } from "./work.js";

const KEY_STEP = 0.05;
const LEAST_THRESHOLD = 0.01;
const MOST_GAIN_DB = 40;

export function whatIfCard() {
  const keyword = choice("Keyword", show);
  const threshold = slider("What-if threshold", [LEAST_THRESHOLD, 1, 0.01], percent, "input", moveThreshold);
  // Another gain has the audio scored again, so it waits until the slider is let go.
  const gain = slider("What-if gain", [-MOST_GAIN_DB, MOST_GAIN_DB, 1], decibels, "change", (value) =>
    changeTrial({ gain_db: value }),
  );
  const model = choice("Model", (name) => changeTrial({ model: name || null, thresholds: {}, engine: "host" }));
  const arithmetic = choice("Arithmetic", (name) => changeTrial({ arithmetic: name || null, engine: "host" }));
  const another = h(
    "button.quiet",
    { onclick: () => editLane(null), title: "Keep this lane, and start another" },
    icon("plus"),
    "New lane",
  );
  const subject = h("span.hint");
  let models = [];

  function moveThreshold(value) {
    const label = keyword.select.value;
    changeTrial(
      label ? { thresholds: { ...currentTrial().thresholds, [label]: value } } : { threshold: value, thresholds: {} },
    );
  }

  function show() {
    if (!session.replay) return;
    const { lanes, arithmetics } = session.replay;
    const [lane, trial] = [editedLane(), currentTrial()];
    const { keywords, thresholds } = lane ?? lanes[0];
    keyword.show("All", keywords, keyword.select.value);
    const own = new Map(Object.entries(thresholds.at(-1)?.values ?? {}));
    const set = new Map(Object.entries(trial.thresholds));
    const values = (keyword.select.value ? [keyword.select.value] : keywords).map(
      (label) => set.get(label) ?? trial.threshold ?? own.get(label) ?? 1,
    );
    threshold.show(values.reduce((sum, value) => sum + value, 0) / (values.length || 1));
    setText(thresholdName, new Set(values).size > 1 ? "Threshold (mean)" : "Threshold");
    gain.show(trial.gain_db);
    model.show("As it ran", [...new Set([...models, trial.model].filter(Boolean))], trial.model);
    arithmetic.show("Host's", arithmetics, trial.arithmetic);
    arithmetic.select.disabled = !arithmetics.length;
    another.hidden = !lane;
    setText(subject, lane ? `Changes lane ${laneLetter(lanes.indexOf(lane))}` : "A change adds a lane");
  }

  async function listModels() {
    const entries = await request("GET", "/api/models").catch(() => null);
    models = entries?.filter(({ problem }) => !problem).map(({ name }) => name) ?? models;
    show();
  }

  const nudge = (amount) => () => {
    threshold.input.value = threshold.input.valueAsNumber + amount;
    moveThreshold(threshold.input.valueAsNumber);
  };
  addReplayKey({ keys: ["["], description: "What if the threshold were lower", run: nudge(-KEY_STEP), repeats: true });
  addReplayKey({ keys: ["]"], description: "What if it were higher", run: nudge(KEY_STEP), repeats: true });
  const thresholdName = h("span");
  onAny(["replay", "replay-trial"], show);
  on("page", (path) => path === "replay" && listModels());
  show();

  const fields = [
    sliderField(thresholdName, threshold),
    keyword.field,
    sliderField("Gain", gain),
    model.field,
    arithmetic.field,
  ];
  return card("what-if", "What if", [subject, another], h("div.trial", {}, fields), workLine("trial"));
}

function slider(label, [min, max, step], format, eventName, onmove) {
  const output = h("span.value", { "aria-hidden": "true" });
  // The arrows are the slider's while it has the focus.
  const onkeydown = (event) => event.key.startsWith("Arrow") && event.stopPropagation();
  const input = h("input", { type: "range", min, max, step, "aria-label": label, onkeydown, oninput: describe });
  input.addEventListener(eventName, () => onmove(input.valueAsNumber));

  function describe() {
    setText(output, format(input.valueAsNumber));
    input.setAttribute("aria-valuetext", output.textContent);
  }

  function show(value) {
    if (input.matches(":active")) return;
    input.value = value;
    describe();
  }
  return { input, output, show };
}

function choice(name, onchoose) {
  const select = h("select", { "aria-label": name, onchange: () => onchoose(select.value) });
  const build = whenChanged((none, names) =>
    fill(
      select,
      h("option", { value: "" }, none),
      names.map((value) => h("option", { value }, value)),
    ),
  );

  function show(none, names, value) {
    build(none, names);
    select.value = names.includes(value) ? value : "";
  }
  return { select, show, field: h("label.field", {}, h("span.field-name", {}, name), select) };
}
