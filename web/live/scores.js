// A bar for each class. A keyword's threshold is a slider that lies on its bar.
import { changeSettings } from "../core/api.js";
import { on } from "../core/bus.js";
import { card, fill, h, revealInList, setText, whenChanged } from "../core/dom.js";
import { percent } from "../core/format.js";
import { notify, notifyError } from "../core/notices.js";
import { addShortcut } from "../core/shortcuts.js";
import { serverSlider, sliderField } from "../core/slider.js";
import { leadingEngine, onStatus, state } from "../core/state.js";
import { framePainter } from "../draw/frames.js";
import { sensitivityChoice } from "./sensitivity.js";

const LEAST_THRESHOLD = 0.01;
const KEY_STEP = 0.05;
const OWN_THRESHOLDS = "The board decides for itself, with the thresholds in its firmware.";

/** Whether the detections shown owe nothing to the thresholds on this page. */
const boardAloneDecides = () => Boolean(state.status?.board?.decides) && state.status.board.engine === "board";

export function scoresPanel() {
  const list = h("ul.score-rows");
  const engine = h("span.badge.engine", { hidden: true });
  const all = thresholdSlider("Threshold of all keywords", (threshold) => ({ threshold }));
  const allName = h("span");
  const reset = h("button.quiet.off-stage", { onclick: resetThresholds, "aria-label": "Reset thresholds" }, "Reset");
  const controls = h("div.off-stage", {}, sliderField(allName, all), sensitivityChoice());
  const reach = h("p.hint.off-stage");
  let rows = [];

  const repaint = framePainter(list, () => {
    const scores = state.stalled.has(leadingEngine()) ? null : state.scores.get(leadingEngine());
    rows.forEach((row, index) => row.showScore(scores?.[index] ?? 0));
    setText(engine, leadingEngine());
    engine.hidden = leadingEngine() === "host";
  });
  const build = whenChanged((labels, keywords) => {
    rows = labels.map((label) => scoreRow(label, keywords.includes(label)));
    fill(
      list,
      rows.map((row) => row.element),
    ).classList.toggle("many", labels.length > 16);
  });

  onStatus(({ model, thresholds, board }) => {
    build(model.labels, model.keywords);
    rows.forEach((row) => row.threshold?.show(thresholds[row.label]));
    const values = Object.values(thresholds);
    all.show(values.reduce((sum, value) => sum + value, 0) / (values.length || 1));
    setText(allName, new Set(values).size > 1 ? "Threshold (mean)" : "Threshold");
    reset.disabled = model.keywords.every((keyword) => thresholds[keyword] === model.default_thresholds[keyword]);
    controls.hidden = reset.hidden = boardAloneDecides();
    for (const { threshold } of rows) if (threshold) threshold.input.hidden = boardAloneDecides();
    const rest = boardAloneDecides() ? "Flash it again to change them." : "These controls set only the host's.";
    setText(reach, board?.decides ? `${OWN_THRESHOLDS} ${rest}` : "");
  });
  onStatus(repaint, ["scores", "stalled", "connection"]);
  on("detection", ({ label }) => revealInList(rows.find((row) => row.label === label)?.element));

  const withinReach = (change) => () => (boardAloneDecides() ? notify(OWN_THRESHOLDS, { key: "reach" }) : change());
  const nudge = (amount) => withinReach(() => all.nudge(amount, "Threshold"));
  addShortcut({
    keys: ["["],
    description: "Lower every threshold",
    run: nudge(-KEY_STEP),
    page: "live",
    repeats: true,
  });
  addShortcut({ keys: ["]"], description: "Raise every threshold", run: nudge(KEY_STEP), page: "live", repeats: true });
  const restore = withinReach(resetThresholds);
  addShortcut({ keys: ["0"], description: "The model's own thresholds", run: restore, page: "live" });

  return card("scores.on-stage", "Scores", [engine, reset], list, reach, controls);
}

function resetThresholds() {
  changeSettings({ reset_thresholds: true }).catch(notifyError);
}

function thresholdSlider(label, settingsFor) {
  const send = (value) =>
    changeSettings({ ...settingsFor(Math.max(LEAST_THRESHOLD, value)), model_digest: state.status?.model.digest });
  return serverSlider({ label, min: 0, max: 1, step: 0.01, format: percent, send });
}

function scoreRow(label, isKeyword) {
  const threshold = isKeyword
    ? thresholdSlider(`Threshold of ${label}`, (value) => ({ thresholds: { [label]: value } }))
    : null;
  const bar = h("div.bar");
  const number = h("span", {}, percent(0));
  const element = h(
    isKeyword ? "li" : "li.background",
    {},
    h("bdi.name", { title: label }, label),
    h("div.gauge", {}, h("div.track", {}, bar), threshold?.input),
    h("span.value.score", {}, number),
    threshold?.output,
  );
  return {
    label,
    element,
    threshold,
    showScore(score) {
      bar.style.transform = `scaleX(${score.toFixed(2)})`;
      setText(number, percent(score));
      element.classList.toggle("over", isKeyword && !boardAloneDecides() && score >= state.status.thresholds[label]);
    },
  };
}
