// What the server last said. Panels read it; only this module writes it.
import { request } from "./api.js";
import { emit, onAny } from "./bus.js";

export const HISTORY_LENGTH = 200;
const STALL_MS = 3000;
const stallTimers = new Map();

export const state = {
  online: false,
  /** Why the page is offline. */
  offlineReason: "",
  /** As GET /api/status; null until the first connection. */
  status: null,
  /** The latest meter message of the followed stream, or null. */
  meter: null,
  /** Engine name -> its latest smoothed scores, in the order of `status.model.labels`. */
  scores: new Map(),
  /** "meter" and the engines, where their messages came and have stopped, so that the last is not the present. */
  stalled: new Set(),
  /** The latest link message of the connected board, or null. */
  link: null,
  /** Oldest first. */
  detections: [],
};

/** Call `listener` with the status: now, after every change, and after each of `otherEvents`, once there is one. */
export function onStatus(listener, otherEvents = []) {
  const tell = () => state.status && listener(state.status);
  onAny(["status", ...otherEvents], tell);
  tell();
}

/** The engine to show where there is room for one only. */
export function leadingEngine() {
  return state.scores.has("host") ? "host" : ([...state.scores.keys()][0] ?? "host");
}

/** The last detection, unless it came from an earlier source or model. */
export function presentDetection() {
  const { source_stream: own, earlier_detections: earlier } = state.status ?? {};
  // A source that was replaced may still judge its last word. "board" is printed results that belong to no audio.
  const belongs = ({ stream, stream_kind: kind }) => stream === own || stream === "board" || kind === "client";
  return state.detections.findLast((detection) => detection.id > earlier && belongs(detection));
}

export function receive(message) {
  if (message.type === "status") return receiveStatus(message);
  if (["waveform", "scores", "meter", "gap"].includes(message.type) && message.stream !== state.status.stream) return;
  if (message.type === "meter" || message.type === "scores") expectMore(message.engine ?? "meter");
  if (message.type === "meter") state.meter = message;
  if (message.type === "link") state.link = message;
  if (message.type === "scores" && message.scores.length) state.scores.set(message.engine, message.scores.at(-1));
  if (message.type === "history_cleared") replaceHistory([]);
  if (message.type === "peak")
    Object.assign(state.detections.find(({ id }) => id === message.id) ?? {}, { peak: message.peak });
  if (message.type === "detection") {
    if (state.detections.some(({ id }) => id === message.id)) return;
    state.detections = [...state.detections, message].slice(-HISTORY_LENGTH);
  }
  emit(message.type, message);
}

export function goOffline(reason) {
  Object.assign(state, { online: false, offlineReason: reason, link: null });
  forgetReadings();
  emit("connection");
}

function receiveStatus(status) {
  const before = state.status;
  const wasOnline = state.online;
  const restarted = before?.run !== status.run;
  const hasOtherModel = ({ name, digest }) => name !== status.model.name || digest !== status.model.digest;
  const afresh = restarted || before.stream !== status.stream || hasOtherModel(before.model);
  Object.assign(state, { status, online: true, offlineReason: "" });
  if (afresh || before.board?.engine !== status.board?.engine) forgetReadings();
  if (afresh || !status.board || before.board?.state !== status.board.state) state.link = null;
  if (restarted) replaceHistory([]);
  emit("status", status);
  if (afresh) emit("stream");
  if (!wasOnline) {
    emit("connection");
    loadHistory();
  }
}

function expectMore(name) {
  state.stalled.delete(name);
  clearTimeout(stallTimers.get(name));
  const stall = () => emit("stalled", state.stalled.add(name));
  stallTimers.set(name, setTimeout(stall, STALL_MS));
}

function forgetReadings() {
  stallTimers.forEach((timer) => clearTimeout(timer));
  state.stalled.clear();
  state.meter = null;
  state.scores.clear();
}

function replaceHistory(detections) {
  state.detections = detections.slice(-HISTORY_LENGTH);
  emit("history");
}

async function loadHistory() {
  const { run } = state.status;
  const known = state.detections.at(-1)?.id ?? 0;
  // If this fails, so does the socket, and the next connection asks again.
  const stored = await request("GET", "/api/detections").catch(() => null);
  if (!stored || run !== state.status.run) return;
  const newest = Math.max(known, stored.at(-1)?.id ?? 0);
  replaceHistory([...stored, ...state.detections.filter(({ id }) => id > newest)]);
}
