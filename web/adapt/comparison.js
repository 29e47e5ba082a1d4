// Before and after, and the switch between the two models.
import { counted } from "../collect/samples.js";
import { request } from "../core/api.js";
import { card, fill, h, whenChanged } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { icon } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { state } from "../core/state.js";

const DOWNLOADS = { model: "Model", plain: "Plain ONNX", layer: "Layer as C" };
const threshold = (value) => (value === null ? "–" : String(Number(value.toFixed(3))));
const tenths = (share) => `${(100 * share).toFixed(1)}%`;

export function comparisonCard() {
  const switches = h("div.segments", { role: "group", "aria-label": "Running model", hidden: true });
  const [running, body] = [h("p.adapted-runs", { role: "status", hidden: true }), h("div.stack")];
  let [shown, newest] = [null, null];

  /** A new result; else the running model's own; else the one on show, so that switching back and forth keeps it. */
  function pick(results) {
    const isNew = newest && results[0]?.made > newest.made;
    const same = results.find(({ name }) => name === shown?.name);
    newest = results[0] ?? { made: 0 };
    if (isNew) return results[0];
    return same?.runs ? same : (results.find(({ runs }) => runs === "adapted") ?? same ?? results[0]);
  }

  /** Takes the answer of GET /api/adapt. */
  function show({ results, adapted_from: original }) {
    shown = pick(results);
    showRunning(original, state.status?.model.name, shown?.runs ?? null);
    showResult(shown ? { ...shown, runs: null } : null);
    for (const button of switches.children) button.setAttribute("aria-pressed", button.value === shown.runs);
  }

  const showRunning = whenChanged((original, name, runs) => {
    const goBack = runs !== "adapted" && h("button", { onclick: () => runModel(original) }, `Run ${original}`);
    const text = `An adapted model is running: ${name}, made from ${original}. Adapting again builds on it.`;
    fill(running, original && [h("span", {}, text), goBack]);
    running.hidden = !original;
  });

  const showResult = whenChanged((result) => {
    fill(switches, result && [switchButton("Original", result.model), switchButton("Adapted", result.name)]);
    switches.hidden = !result;
    if (!result) return fill(body, h("p.hint", {}, "Adapt to see the model before and after. The original is kept."));
    const heldOut = `${counted(result.held_out_clips, "clip")}, held out by ${result.held_out_by}`;
    const when = new Date(result.made * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const link = ([form, name]) =>
      h("a", { href: `/api/adapt/${form}?${new URLSearchParams({ name: result.name })}`, download: true }, name);
    return fill(
      body,
      table(result),
      h("p.hint", {}, `Trained on ${counted(result.training_clips, "clip")} (${when}); judged on ${heldOut}.`),
      result.caveats.map((caveat) => h("p.callout.warn", {}, icon("warning"), sentence(caveat))),
      h("p.downloads", {}, Object.entries(DOWNLOADS).map(link)),
    );
  });

  showResult(null);
  return { element: card("outcome", "3. Compare, and switch", null, switches, running, body), show };
}

function runModel(name) {
  request("PUT", "/api/model", { name }).catch(notifyError);
}

function switchButton(title, name) {
  const attributes = { value: title.toLowerCase(), onclick: () => runModel(name) };
  return h("button", attributes, h("strong", {}, title), h("span", {}, name));
}

function table({ accuracy, false_alarms: falseAlarms, thresholds, added }) {
  const words = (name) => (name === "known words" && !added.includes(name) ? "Known words" : `“${name}”`);
  const head = (title) =>
    h(
      "tr",
      {},
      [title, "Before", "After", "Change"].map((name) => h("th", { scope: "col" }, name)),
    );
  return h(
    "table",
    {},
    head("Heard rightly"),
    accuracy.map((one) => row(`${words(one.words)} in ${one.in}`, one, 1)),
    head("False alarms, by window"),
    falseAlarms.map((one) => row(`In ${one.in}`, one, -1)),
    head("Threshold, in the model's file"),
    thresholds.map(({ words: names, before, after }) =>
      cellsRow(words(names), [
        threshold(before),
        threshold(after),
        before === null ? "new" : after > before ? "raised" : "",
      ]),
    ),
  );
}

/** `better` is the sign of a welcome change. */
function row(name, { before, after }, better) {
  const points = Number((100 * (after - before)).toFixed(1));
  const tone = points ? (points * better > 0 ? ".good" : ".bad") : "";
  const change = `${points > 0 ? "+" : ""}${points.toFixed(1)}`.replace("-", "−");
  return cellsRow(name, [tenths(before), tenths(after), h(`span.badge${tone}`, {}, change)]);
}

function cellsRow(name, cells) {
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, name),
    cells.map((cell) => h("td", {}, cell)),
  );
}
