// Opening a recording, without losing the marks of the one before.
import { withHeader } from "../audio/files.js";
import { showDialog } from "../collect/fields.js";
import { counted } from "../collect/samples.js";
import { ApiError, NO_ANSWER } from "../core/api.js";
import { h } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { downloadMarks, saveReplay } from "./marking.js";
import { goTo, selection } from "./selection.js";
import { hasUnsavedMarks, openReplay, restore, session } from "./session.js";

// Live and replayed peaks are the same number, rounded for the wire.
const SAME_PEAK = 0.002;
let restored = null;
let openings = 0;

async function restoreOnce() {
  if (await (restored ??= restore())) return;
  restored = null;
  throw new ApiError(NO_ANSWER, 0);
}

/** Resolves to whether the user is done with the marks that are not saved, if there are any. */
function mayLeave() {
  const { replay, lost } = session;
  const held = replay ? hasUnsavedMarks() && replay : lost?.marks && lost;
  if (!held) return true;
  const canSave = Boolean(replay) && replay.kind !== "file";
  return new Promise((resolve) => {
    const onclick = ({ target }) => target.closest("dialog").close("done");
    const content = [
      h("p", {}, `The marks of “${held.name}” are not saved. It has ${counted(held.marks.length, "mark")}.`),
      h("button", { type: "button", onclick }, "Go on without them"),
    ];
    const [action, submit] = canSave
      ? ["Save, and go on", saveReplay]
      : ["Download them, and go on", () => downloadMarks(held)];
    showDialog("Unsaved marks", content, { action, submit, onclose: resolve });
  });
}

async function openAfterAsking(path, body, text) {
  openings++;
  try {
    await restoreOnce();
    return (await mayLeave()) ? await openReplay(path, body, text) : null;
  } finally {
    openings--;
  }
}

export const openLastMinutes = () => openAfterAsking("/api/replays", { run: null }, "Opening the last minutes");
export const openRun = (name) => openAfterAsking("/api/replays", { run: name }, `Opening “${name}”`);

export async function openFile(file) {
  try {
    const audio = await withHeader(file);
    if (audio)
      await openAfterAsking(
        `/api/replays/file?${new URLSearchParams({ name: file.name })}`,
        audio,
        `Sending “${file.name}”`,
      );
  } catch (error) {
    throw new Error(`Cannot open “${file.name}”: ${error.message}`, { cause: error });
  }
}

/** A visit shows this tab's replay, or else the last minutes. */
export async function openOnVisit() {
  await restoreOnce();
  if (session.replay || session.lost || openings) return;
  // 400 says that nothing has been heard, which the empty page says too.
  await openLastMinutes().catch((error) => error.status === 400 || Promise.reject(error));
}

/** The last minutes, at a near miss that the live page has shown. Its time is on another clock, so its peak finds it. */
export async function openAtNearMiss({ label, peak, engine }) {
  const replay = await openLastMinutes();
  if (!replay) return;
  const lane = replay.lanes.find(({ trial }) => trial.engine === engine) ?? selection.lane;
  const found = lane.findings.findLast(
    (finding) => finding.label === label && Math.abs(finding.peak - peak) < SAME_PEAK,
  );
  if (found) goTo("finding", found, lane);
  else notify("That near miss is no longer among the last ten minutes.", { key: "replay" });
}
