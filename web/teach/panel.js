// Your own phrase: a name to teach, and the phrases that the running model has been taught.
import { field, rememberedInput, showDialog } from "../collect/fields.js";
import { counted } from "../collect/samples.js";
import { singlePress } from "../collect/single-press.js";
import { request } from "../core/api.js";
import { card, fill, h, setText, whenChanged } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { hasMovedOn, jobProgress } from "../core/job-progress.js";
import { notifyError } from "../core/notices.js";
import { remember } from "../core/preferences.js";
import { addShortcut } from "../core/shortcuts.js";
import { onStatus, state } from "../core/state.js";
import { leavePresenter } from "../shell/presenter.js";
import { corrections } from "./corrections.js";
import {
  cancelLesson,
  discard,
  followLessons,
  hearCommands,
  isTeaching,
  lookUp,
  MODEL_FILE,
  teach,
  teaching,
} from "./lessons.js";
import { phraseItem } from "./phrase.js";
import { isPrompting, recordAndTeach } from "./prompter.js";

const INVITATION = "Type a name and say it ten times. Three syllables or more work best.";

export function teachPanel() {
  const name = rememberedInput("phrase", { placeholder: "hey robot", required: true, dir: "auto" });
  const start = h("button.primary", { type: "submit" }, icon("record"), "Teach");
  const form = h("form", { onsubmit }, field("Name of a new phrase", name), start);
  const [hint, caveats] = [h("p.hint", { role: "status" }), h("div.warnings")];
  const progress = jobProgress();
  const cancel = h("button", { onclick: () => cancelLesson().catch(notifyError) }, "Cancel");
  const list = h("ul.phrases", { "aria-label": "Taught phrases", tabindex: -1 });
  const chosenName = () => (names().includes(chosen) ? chosen : names().at(-1));
  const commands = h("input", { type: "checkbox", onchange: () => attempt(() => hearCommands(commands.checked)) });
  const missHint = h("p.hint", {}, "A miss goes to the marked phrase.");
  const taught = h(
    "div.stack",
    {},
    corrections(chosenName),
    missHint,
    list,
    h("label.tick", {}, commands, "Hear the ten commands too"),
    h("a", { href: MODEL_FILE, download: true }, "Download the model"),
  );
  let [chosen, typed, job, problem, outcome, isBusy] = [null, null, null, "", "", false];

  const names = () => teaching.overview?.phrases.map((phrase) => phrase.name) ?? [];

  async function attempt(work) {
    [problem, outcome, isBusy] = ["", "", true];
    show();
    await work().catch((error) => (problem = error.message));
    isBusy = false;
    show();
  }

  function onsubmit(event) {
    event.preventDefault();
    if (!isBusy && teaching.overview) attempt(begin);
  }

  /** Recordings that are there already count, so that a lesson that was broken off goes on. */
  async function begin() {
    const { enough } = teaching.overview;
    const { name: spelt, recordings } = await lookUp(name.value);
    // Out of the text box, where the keys do not work.
    start.focus();
    let held = recordings.length;
    const isAfresh = held >= enough && (await askToStartAfresh(spelt, held));
    if (isAfresh === null) return;
    if (isAfresh) {
      await discard({ where: { label: spelt } });
      held = 0;
    }
    chosen = typed = spelt;
    if (held >= enough) await teach(spelt);
    else outcome = await recordAndTeach(spelt, enough - held, held);
    outcome &&= `${outcome} Press Teach to go on.`;
  }

  function recordMore(phrase, count) {
    if (!isBusy) attempt(async () => (outcome = await recordAndTeach(phrase, count)));
  }

  const showPhrases = whenChanged((phrases) => {
    const open = [...list.querySelectorAll("li:has(details[open])")].map(({ dataset }) => dataset.phrase);
    const hadFocus = list.contains(document.activeElement);
    const radio = (value) => h("input", { type: "radio", name: "phrase", value, onchange: () => (chosen = value) });
    fill(list, phrases.map((phrase) => phraseItem(phrase, phrases.length > 1 && radio(phrase.name), recordMore)));
    for (const item of list.children) item.querySelector("details").open = open.includes(item.dataset.phrase);
    if (hadFocus) list.focus({ preventScroll: true });
  });
  const showCaveats = whenChanged((...facts) => fill(caveats, whatWillHappen(...facts)));

  /** The name stays in its box until its lesson has succeeded, for another try. */
  function followJob({ state: now, phrase }) {
    if (now === "running") [problem, outcome] = ["", ""];
    if (now !== "done" || !typed || phrase !== typed) return;
    if (document.activeElement !== name) remember("phrase", (name.value = ""));
    typed = null;
  }

  function show() {
    const { overview } = teaching;
    if (hasMovedOn(job, teaching.job)) followJob(teaching.job ?? {});
    job = teaching.job;
    start.disabled = !overview;
    name.readOnly = isPrompting();
    cancel.hidden = !isTeaching();
    progress.show(job, problem);
    setText(hint, outcome || (names().length ? "" : INVITATION));
    taught.hidden = !names().length;
    if (!overview) return;
    showCaveats(overview.model, overview.base, state.status.board?.engine);
    showPhrases(overview.phrases);
    for (const radio of list.querySelectorAll("[type=radio]")) radio.checked = radio.value === chosenName();
    missHint.hidden = names().length < 2;
    // While a lesson switches them, the box shows what was asked for.
    if (!isBusy && !isTeaching()) commands.checked = overview.commands;
    commands.disabled = isTeaching();
  }

  function typeName() {
    leavePresenter();
    name.focus();
  }

  show();
  onStatus(show, ["teaching"]);
  followLessons();
  addShortcut({ keys: ["N"], description: "Teach a new phrase", run: typeName, page: "live" });
  const activity = h("div.activity", {}, progress.element, cancel);
  return singlePress(card("teach", "Your own phrase", null, form, hint, caveats, activity, taught));
}

/** Resolves to null if the question is closed. */
function askToStartAfresh(name, held) {
  const afresh = h("input", { type: "checkbox" });
  const content = [
    h("p", {}, "“", h("bdi", {}, name), `” has ${counted(held, "recording")} already, and can be taught from them.`),
    h("label.tick", {}, afresh, "Move them to the trash, and record it afresh"),
  ];
  return new Promise((resolve) => {
    const onclose = (isAnswered) => resolve(isAnswered ? afresh.checked : null);
    showDialog("Recorded before", content, { action: "Go on", submit: () => {}, onclose });
  });
}

function whatWillHappen(model, base, engine) {
  const callout = (text, button) => h("div.callout", {}, icon("warning"), h("div.stack", {}, text, button));
  const onclick = () => request("PATCH", "/api/board", { engine: "host" }).catch(notifyError);
  return [
    model !== base && callout(`${model} cannot be taught. A phrase is added to ${base}, which then runs in its place.`),
    engine === "board" &&
      callout(
        "Only the board's own model decides now, and teaching does not change it until you flash the result.",
        h("button", { onclick }, "Let the host decide"),
      ),
    engine === "both" && h("p.hint", {}, "Teaching changes the host's model. The board keeps its own."),
  ];
}
