// Changing stored samples. Each change emits "samples" on the bus, and most can be undone.
import { request } from "../core/api.js";
import { emit } from "../core/bus.js";
import { sentence } from "../core/format.js";
import { notify } from "../core/notices.js";

export const NOISE = "_background_noise_";
export const TALK = "_talk_";
export const FLAG_NAMES = {
  clipped: "Clipped",
  too_quiet: "Too quiet",
  cut_off: "Cut off",
  lost_audio: "Lost audio",
  duplicate: "Duplicate",
  model_disagrees: "Model disagrees",
};
/** Each has the server's `token`, and says `what` it takes back. */
const undoSteps = [];
let lastChange = Promise.resolve();

export const labelName = (label) => (label === NOISE ? "Background noise" : label === TALK ? "Talk" : label);
export const counted = (count, noun = "sample") => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const audioOf = (sample) => `/api/samples/${sample.id}/audio`;
export const canUndo = () => undoSteps.length > 0;

/** An Undo must not overtake what it is meant to undo, so each change waits for those before it. */
function inTurn(change) {
  const result = lastChange.then(change);
  lastChange = result.catch(() => null).then(() => emit("samples"));
  return result;
}

function done(message, token, what) {
  if (token) undoSteps.push({ token, what });
  notify(token ? `${message} U undoes it.` : message, { key: "samples" });
}

function warn(warnings) {
  if (warnings.length) notify(warnings.map(sentence).join(" "), { kind: "error", key: "unchanged" });
}

/** `which` is `{ ids }` or `{ where }`. `says` makes the notice from the number of samples that changed. */
function act(action, which, what, says) {
  return inTurn(async () => {
    const { ids, undo: token, warnings } = await request("POST", "/api/samples/actions", { action, ...which });
    if (ids.length || !warnings.length) done(says(counted(ids.length)), token, what);
    warn(warnings);
  });
}

export const remove = (which) => act("delete", which, "deletion", (some) => `Moved ${some} to the trash.`);
export const restore = (which) => act("restore", which, "restoring", (some) => `Restored ${some}.`);
export const erase = (which) => act("erase", which, null, (some) => `Erased ${some} for good.`);
export const forget = (which) => act("forget", which, null, (some) => `Forgot ${some}.`);
export const confirmLabels = (which) =>
  act("confirm", which, "confirmation", (some) => `Confirmed the label of ${some}.`);
export const checkWithModel = (which) => act("check", which, null, (some) => `Asked the model about ${some}.`);
export const relabel = (which, label) =>
  act("relabel", { ...which, label }, "relabelling", (some) => `Relabelled ${some} as “${label}”.`);

export function trim(sample, start, stop) {
  return inTurn(async () => {
    const { undo: token } = await request("POST", `/api/samples/${sample.id}/trim`, { start, stop });
    done("Trimmed; the original is in the trash.", token, "trim");
  });
}

export function undo() {
  return inTurn(async () => {
    const step = undoSteps.pop();
    if (!step) return done("There is nothing to undo.");
    const { warnings } = await request("POST", "/api/samples/undo", { undo: step.token }).catch((error) => {
      // A step that can never be taken back must not block those before it.
      if (error.status !== 404) undoSteps.push(step);
      throw error;
    });
    done(`${warnings.length ? "Partly undone" : "Undone"}: the last ${step.what}.`);
    return warn(warnings);
  });
}
