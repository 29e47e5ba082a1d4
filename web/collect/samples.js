// Changing stored samples. Each change emits "samples" on the bus, and most can be undone.
import { request } from "../core/api.js";
import { emit } from "../core/bus.js";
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
const undoSteps = [];

export const labelName = (label) => (label === NOISE ? "Background noise" : label === TALK ? "Talk" : label);
export const counted = (count, noun = "sample") => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const audioOf = (sample) => `/api/samples/${sample.id}/audio`;
export const canUndo = () => undoSteps.length > 0;
const idsOf = (samples) => samples.map(({ id }) => id);

/** `which` is `{ ids }` or `{ where }`. Resolves to the ids that changed. */
async function act(action, which) {
  return (await request("POST", "/api/samples/actions", { action, ...which })).ids;
}

let lastChange = Promise.resolve();

/** `change`, made to wait for those before it: an Undo must not overtake what it is meant to undo. */
function inTurn(change) {
  return (...values) => {
    const result = lastChange.then(() => change(...values));
    lastChange = result.catch(() => null).then(() => emit("samples"));
    return result;
  };
}

function done(message, step) {
  if (step) undoSteps.push(step);
  notify(step ? `${message} U undoes it.` : message, { key: "samples" });
}

/** A second press, which finds its samples gone already, neither hides the first one's notice nor adds a step. */
function moving(action, opposite, says, undone) {
  return inTurn(async (which) => {
    const ids = await act(action, which);
    const run = async () => undone(counted((await act(opposite, { ids })).length));
    if (ids.length) done(says(counted(ids.length)), run);
  });
}

const trashed = (samples) => `${samples} went to the trash`;
const restored = (samples) => `${samples} came back from the trash`;
export const remove = moving("delete", "restore", (samples) => `Moved ${samples} to the trash.`, restored);
export const restore = moving("restore", "delete", (samples) => `Restored ${samples}.`, trashed);

export const erase = inTurn(async (which) => done(`Erased ${counted((await act("erase", which)).length)} for good.`));

export const relabel = inTurn(async (samples, label) => {
  const ids = await act("relabel", { ids: idsOf(samples), label });
  done(`Relabelled ${counted(ids.length)} as “${label}”.`, async () => {
    let count = 0;
    for (const old of samples.filter(({ id }) => ids.includes(id)))
      count += (await act("relabel", { ids: [old.id], label: old.label, labelled_by: old.labelled_by })).length;
    return `${counted(count)} got the earlier label back`;
  });
});

export const confirmLabels = inTurn(async (samples) =>
  done(`Confirmed the label of ${counted((await act("confirm", { ids: idsOf(samples) })).length)}.`),
);

export const checkWithModel = inTurn(async (samples) =>
  done(`Asked the model about ${counted((await act("check", { ids: idsOf(samples) })).length)}.`),
);

export const trim = inTurn(async (sample, start, stop) => {
  const trimmed = await request("POST", `/api/samples/${sample.id}/trim`, { start, stop });
  done("Trimmed; the original is in the trash.", async () => {
    await act("restore", { ids: [sample.id] });
    await act("delete", { ids: [trimmed.id] });
    return "the untrimmed sample is back";
  });
});

export const undo = inTurn(async () => {
  if (!canUndo()) return done("There is nothing to undo.");
  const outcome = await undoSteps.at(-1)();
  undoSteps.pop();
  return done(`Undone: ${outcome}.`);
});
