import { counted, NOISE, TALK } from "../collect/samples.js";
import { singlePress } from "../collect/single-press.js";
import { request } from "../core/api.js";
import { on, onAny } from "../core/bus.js";
import { card, fill, h, setText, whenChanged } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { hasMovedOn, jobProgress } from "../core/job-progress.js";
import { currentPath } from "../core/router.js";
import { onStatus, state } from "../core/state.js";
import { comparisonCard } from "./comparison.js";
import { noiseCard } from "./noise.js";

const LEVELS = [
  [0, "As loud as the words (0 dB)"],
  [10, "Clearly below them (10 dB)"],
  [20, "Faint (20 dB)"],
  ["", "Leave the noise out"],
];
const FEWEST_FOR_A_NEW_WORD = 5;

export const adaptPage = { path: "adapt", title: "Adapt", create };

function create() {
  const noise = noiseCard();
  const comparison = comparisonCard();
  const [known, newWords] = [h("p"), h("div.new-words")];
  const level = h(
    "select",
    {},
    LEVELS.map(([value, name]) => h("option", { value }, name)),
  );
  const levelField = h("label.field", {}, h("span.field-name", {}, "How loud is the noise?"), level);
  const noBias = h("input", { type: "checkbox" });
  const runButton = h("button.primary", { onclick: start }, icon("model"), "Adapt");
  const cancelButton = h("button", { onclick: () => request("DELETE", "/api/adapt").catch(fail) }, "Cancel");
  const progress = jobProgress();
  let [labels, job, problem, asked] = [{}, null, "", 0];

  const showNewWords = whenChanged((words) => {
    const ticked = chosenWords();
    const choice = ([word, count]) => {
      const checked = ticked.includes(word);
      const box = h("input", { type: "checkbox", value: word, checked, onchange: show });
      return h("label.tick", {}, box, `Add “${word}” (${counted(count, "clip")})`);
    };
    const offered = words.filter(([, count]) => count >= FEWEST_FOR_A_NEW_WORD);
    const scarce = words.length - offered.length;
    const lacking = scarce ? ` Too few to add: ${counted(scarce, "word")} with under ${FEWEST_FOR_A_NEW_WORD}.` : "";
    const enough = "A new keyword takes about 10 clips on the shipped model, and 20 on others.";
    const hint = `${enough}${lacking} Words that you leave out count as unknown.`;
    fill(newWords, offered.map(choice), h("p.hint", {}, hint));
  });

  function chosenWords() {
    return [...newWords.querySelectorAll("input:checked")].map(({ value }) => value);
  }

  function show() {
    const model = state.status?.model ?? { labels: [], keywords: [] };
    const among = (names) => (word) => names.some((name) => name.toLowerCase() === word.toLowerCase());
    const counts = Object.entries(labels).filter(([word]) => !/^_.*_$/.test(word));
    const own = counts.filter(([word]) => among(model.keywords)(word));
    const clips = own.reduce((sum, [, count]) => sum + count, 0);
    showNewWords(counts.filter(([word]) => !among(model.labels)(word)));
    setText(known, `${counted(clips, "clip")} of ${own.length} of the model's ${model.keywords.length} keywords.`);
    noise.show(labels[NOISE] ?? 0, labels[TALK] ?? 0);
    levelField.hidden = !labels[NOISE];

    const isRunning = job?.state === "running";
    runButton.disabled = isRunning || !(clips || chosenWords().length);
    cancelButton.hidden = !isRunning;
    progress.show(job, problem);
    comparison.element.classList.toggle("stale", isRunning);
  }

  function fail(error) {
    problem = error.message;
    show();
  }

  async function loadJob() {
    const mine = ++asked;
    const latest = await request("GET", "/api/adapt").catch(() => null);
    if (!latest || mine !== asked) return;
    if (hasMovedOn(job, latest.job)) problem = "";
    job = latest.job;
    comparison.show(latest);
    show();
  }

  async function loadCounts() {
    if (currentPath() !== "adapt") return;
    labels = (await request("GET", "/api/samples/summary").catch(() => null))?.counts.labels ?? labels;
    show();
  }

  function start() {
    problem = "";
    const wish = { add: chosenWords(), snr_db: level.value ? Number(level.value) : null, bias: !noBias.checked };
    request("POST", "/api/adapt", wish).then(loadJob, fail);
  }

  onStatus(show);
  on("job", ({ kind }) => kind === "adapt" && loadJob());
  // "stream" also says that another model runs.
  onAny(["stream", "page"], () => currentPath() === "adapt" && loadJob());
  on("take", ({ fate }) => fate === "kept" && loadCounts());
  on("connection", () => {
    if (!state.online) return;
    problem = "";
    loadJob();
  });
  onAny(["page", "samples", "connection"], loadCounts);
  show();

  const collect = h("a", { href: "#/collect" }, "Collect more");
  const page = h(
    "div.adapt",
    {},
    h(
      "div.steps",
      {},
      noise.element,
      card(
        "adapt-step",
        "2. Adapt the last layer",
        collect,
        known,
        newWords,
        levelField,
        h("label.tick", {}, noBias, "No bias, for ODDA's firmware"),
        runButton,
        progress.element,
        cancelButton,
      ),
    ),
    comparison.element,
  );
  return singlePress(page);
}
