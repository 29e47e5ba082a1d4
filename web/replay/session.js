// The replay that this tab has open, and every request that changes it. The bus hears of it as:
//   replay       `session.replay` or `session.lost` changed; the detail is true when it is another recording
//   replay-work  `session.work` changed
import { request } from "../core/api.js";
import { emit, on } from "../core/bus.js";
import { notify } from "../core/notices.js";
import { recall, remember } from "../core/preferences.js";
import { state } from "../core/state.js";

const IN_THIS_TAB = "sessionStorage";

export const session = {
  /** As GET /api/replays/ID, or null. */
  replay: null,
  /** `{ name, marks }` of a replay that the server no longer holds, with the marks that were never saved. */
  lost: null,
  /** `{ place, text }` while a request that may be slow is under way. */
  work: null,
  /** Unix time at which it was opened, where the last minutes end. */
  opened: 0,
};
let lastTurn = Promise.resolve();
let cancelled = false;
let upload = null;
let downloaded = null;

export const replayPath = (rest = "") => `/api/replays/${session.replay.id}${rest}`;

const marksKey = () => JSON.stringify([session.replay.id, session.replay.marks]);

/** A file's marks have no place on the server, so a download saves them. */
export function hasUnsavedMarks() {
  const { has_unsaved_marks: isUnsaved, kind } = session.replay ?? {};
  return Boolean(isUnsaved) && !(kind === "file" && downloaded === marksKey());
}

export function noteDownload() {
  downloaded = marksKey();
  adopt(session.replay);
}

/** Each answer is the whole replay, so requests wait for each other, or an old answer could replace a newer one. */
function inTurn(task, work = null) {
  const result = lastTurn.then(async () => {
    [session.work, cancelled] = [work, false];
    emit("replay-work");
    try {
      return await task();
    } catch (error) {
      if (cancelled) return null;
      throw error;
    } finally {
      session.work = null;
      emit("replay-work");
    }
  });
  lastTurn = result.catch(() => null);
  return result;
}

function adopt(replay, lost = null) {
  const isOther = replay?.id !== session.replay?.id;
  Object.assign(session, { replay, lost });
  const { id, name, kind, marks } = replay ?? {};
  const note = replay
    ? { id, name, kind, opened: session.opened, marks: hasUnsavedMarks() ? marks : null }
    : lost?.marks && lost;
  remember("replay", JSON.stringify(note ?? null), IN_THIS_TAB);
  emit("replay", isOther);
  return replay;
}

/** Resolves to the new replay, or to null if that was cancelled. */
export function openReplay(path, body, text) {
  const send = async () => {
    upload = new AbortController();
    const asked = Date.now() / 1000;
    const replay = await request("POST", path, body, { signal: upload.signal });
    session.opened = asked;
    return adopt(replay);
  };
  return inTurn(send, { place: "opener", text });
}

/** `send(replay)` resolves to the changed replay. It is dropped if another was opened while it waited. */
export function changeReplay(send, work = null) {
  const { id } = session.replay;
  const change = async () => (session.replay?.id === id ? adopt(await send(session.replay)) : null);
  return inTurn(change, work).catch((error) => {
    if (error.status === 404) restore();
    throw error;
  });
}

export function cancelWork() {
  cancelled = true;
  upload?.abort();
  return request("DELETE", "/api/replays/job");
}

/**
 * Come back to this tab's replay: after a reload, a restart of the server, or other tabs' displacing it.
 * Resolves to false if the server is away; its return asks again.
 */
export function restore() {
  return inTurn(async () => {
    const note = JSON.parse(recall("replay", IN_THIS_TAB) ?? "null");
    if (!note) return;
    const held = await request("GET", "/api/replays");
    const isHeld = held.some(({ id }) => id === note.id);
    const replay = await (isHeld ? request("GET", `/api/replays/${note.id}`) : reopen(note));
    session.opened = note.opened;
    adopt(replay, replay ? null : { name: note.name, marks: note.marks });
  }).then(
    () => true,
    () => false,
  );
}

async function reopen({ name, kind, marks }) {
  if (kind !== "run") return null;
  const runs = await request("GET", "/api/runs");
  const isThere = runs.some((run) => run.name === name);
  const replay = isThere && (await request("POST", "/api/replays", { run: name }).catch(() => null));
  if (!replay) return null;
  notify(`Opened “${name}” again, without its what-if lanes: kwscope no longer held it.`, { key: "replay" });
  return marks ? request("PUT", `/api/replays/${replay.id}/marks`, marks) : replay;
}

export const forgetLost = () => adopt(null);

on("connection", () => state.online && session.replay && restore());
