// The changes that would have caught the selected miss, each with a button that tries it as a lane.
import { request } from "../core/api.js";
import { on } from "../core/bus.js";
import { fill, h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { notifyError } from "../core/notices.js";
import { isMissed, laneLetter } from "./kinds.js";
import { selection } from "./selection.js";
import { replayPath, session } from "./session.js";
import { addLane, laneWith } from "./trials.js";

// The search may take seconds, so it is not begun for each finding that a key passes.
const SETTLE_MS = 200;

/** What to ask, and all that the answer depends on. */
function question() {
  const { lane, finding } = selection;
  if (!finding?.label || !isMissed(finding)) return null;
  const { label, start, stop } = finding;
  const path = replayPath(`/lanes/${lane.id}/remedies?${new URLSearchParams({ label, start, stop })}`);
  return { path, key: JSON.stringify([path, lane.trial, lane.tally]) };
}

export function remediesList() {
  const element = h("div.remedies");
  const answers = new Map();
  let [timer, isAsking] = [null, false];

  async function ask() {
    const asked = question();
    if (isAsking || !asked || answers.has(asked.key)) return;
    isAsking = true;
    answers.set(asked.key, await request("GET", asked.path).catch((error) => error));
    isAsking = false;
    show();
    // A failure is shown once, and asked about again the next time.
    if (answers.get(asked.key) instanceof Error) answers.delete(asked.key);
  }

  function show() {
    const asked = question();
    const answer = answers.get(asked?.key);
    element.hidden = !asked;
    element.ariaBusy = Boolean(asked && !answer);
    clearTimeout(timer);
    if (!asked) return;
    if (!answer) timer = setTimeout(ask, SETTLE_MS);
    fill(element, describe(answer));
  }

  on("replay", (isOther) => isOther && answers.clear());
  on("replay-selection", show);
  show();
  return element;
}

function describe(answer) {
  if (!answer) return h("p.hint", {}, "Looking for a change that catches it…");
  if (answer instanceof Error) return h("p.callout", {}, sentence(answer.message));
  if (!answer.length) return h("p.hint", {}, "No change that was tried catches it.");
  return h("ul", { "aria-label": "Remedies" }, answer.map(remedy));
}

function remedy({ trial, text }) {
  const lane = laneWith(trial);
  const action = lane
    ? h("span.hint", {}, `Lane ${laneLetter(session.replay.lanes.indexOf(lane))}`)
    : h("button", { onclick: () => addLane(trial).catch(notifyError) }, "Try it");
  return h("li", {}, h("p", {}, sentence(text)), action);
}
