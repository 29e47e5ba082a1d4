// What-if lanes. The controls change one of them, again and again. The bus hears "replay-trial" of a change here.
import { request } from "../core/api.js";
import { emit, on } from "../core/bus.js";
import { notifyError } from "../core/notices.js";
import { changeReplay, replayPath, session } from "./session.js";

const AS_IT_RAN = {
  engine: "host",
  model: null,
  gain_db: 0,
  threshold: null,
  thresholds: {},
  gap_ms: null,
  arithmetic: null,
};
const WORK = { place: "trial", text: "Deciding again" };

let editedId = null;
/** The trial that the user has set and the server has yet to answer. */
let wanted = null;

export const editedLane = () => session.replay?.lanes.find(({ id }) => id === editedId) ?? null;
export const currentTrial = () =>
  wanted ?? editedLane()?.trial ?? { ...AS_IT_RAN, engine: session.replay.lanes[0].trial.engine };

/** With null, the next change starts a new lane. */
export function editLane(lane) {
  editedId = lane?.id ?? null;
  emit("replay-trial");
}

async function send(trial, lane) {
  if (lane) return request("PUT", replayPath(`/lanes/${lane.id}`), trial);
  const replay = await request("POST", replayPath("/lanes"), trial);
  editedId = replay.lanes.at(-1).id;
  return replay;
}

/** One request is under way at a time, and the next takes in every change made meanwhile. */
export async function changeTrial(changes) {
  const isSending = wanted !== null;
  wanted = { ...currentTrial(), ...changes };
  emit("replay-trial");
  if (isSending) return;
  let sent = null;
  while (wanted !== sent) {
    const trial = (sent = wanted);
    const answer = await changeReplay(() => send(trial, editedLane()), WORK).catch((error) =>
      notifyError(error, "replay"),
    );
    if (!answer) break;
  }
  wanted = null;
  emit("replay-trial");
}

const describe = (trial) => JSON.stringify(Object.keys(AS_IT_RAN).map((key) => trial[key] ?? AS_IT_RAN[key]));

export const laneWith = (trial) => session.replay.lanes.find((lane) => describe(lane.trial) === describe(trial));

export const addLane = (trial) => changeReplay((replay) => (laneWith(trial) ? replay : send(trial, null)), WORK);

export const removeLane = ({ id }) => changeReplay(() => request("DELETE", replayPath(`/lanes/${id}`)));

on("replay", (isOther) => isOther && editLane(session.replay?.lanes.findLast((lane) => !lane.is_original)));
