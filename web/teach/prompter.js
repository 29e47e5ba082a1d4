// The card that asks for a phrase's recordings and then waits for its lesson. It stands in for the last keyword.
import { guidedSession } from "../collect/sessions.js";
import { singlePress } from "../collect/single-press.js";
import { recordingStage } from "../collect/stage.js";
import { emit, on } from "../core/bus.js";
import { h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { addShortcut } from "../core/shortcuts.js";
import { sourceSummary } from "../live/source-summary.js";
import { cancelLesson, discard, isTeaching, teach, teaching } from "./lessons.js";

// A phrase that was always said in one way is heard in that way only.
const CUES = [
  "Say it as you usually would",
  "Once more",
  "Now a little faster",
  "Now a little slower",
  "Now closer to the microphone",
  "Now from a step further away",
  "Now more softly",
  "Now a little louder",
  "Now facing away from the microphone",
  "Say it as you usually would",
];
let [stage, session, awaited] = [null, null, null];

export const isPrompting = () => session !== null;

export function prompterPanel() {
  stage = recordingStage(sourceSummary());
  stage.element.classList.add("prompter", "on-stage");
  Object.assign(stage.element, { hidden: true, tabIndex: -1 });
  const whilePrompting = { page: "live", when: isPrompting };
  addShortcut({ keys: ["Backspace"], description: "Redo the last take", run: () => session.redo(), ...whilePrompting });
  addShortcut({ keys: ["Escape"], description: "Stop recording", run: () => session.stop(), ...whilePrompting });
  on("page", (path) => path === "live" || session?.stop());
  on("teaching", showLesson);
  return singlePress(stage.element);
}

/** Ask for `count` recordings after `earlier` ones, then teach. Resolves to why it stopped short, or to "". */
export async function recordAndTeach(name, count, earlier = 0) {
  const opener = document.activeElement;
  const plan = { kind: "phrase", words: [name], speaker: "anonymous", count, earlier, cues: CUES };
  session = guidedSession(stage, { ...plan, discard: ({ id }) => discard({ ids: [id] }) });
  stage.element.hidden = false;
  stage.element.focus({ preventScroll: true });
  stage.element.scrollIntoView({ block: "nearest" });
  emit("teaching");
  try {
    const said = await session.finished;
    if (session.stored.length < count) return said;
    await teach(name);
    stage.begin(h("button", { onclick: () => cancelLesson().catch(notifyError) }, icon("close"), "Cancel"));
    awaited = name;
    return "";
  } finally {
    const hasFocus = [stage.element, document.body].includes(document.activeElement);
    session = null;
    emit("teaching");
    if (hasFocus) opener.focus({ preventScroll: true });
  }
}

function showLesson() {
  if (session) return;
  if (!isTeaching()) awaited = null;
  stage.element.hidden = awaited === null;
  if (awaited === null) return;
  stage.prompt("Learning", awaited, { isRecording: false });
  stage.progress(teaching.job.message, teaching.job.share ?? 0);
}
