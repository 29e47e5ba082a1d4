// Makes this tab's microphone the server's source, for as long as nothing else is chosen.
import { openSocket } from "../core/api.js";
import { emit, on } from "../core/bus.js";
import { notify } from "../core/notices.js";
import { recall, remember } from "../core/preferences.js";
import { state } from "../core/state.js";
import { keepAwake } from "../core/wake-lock.js";
import { openCapture } from "./capture.js";

const NORMAL_CLOSE = 1000;
const RETRY_MS = 1000;
const MOST_UNSENT_SECONDS = 1;
const ENDED = "The browser's microphone was unplugged, or its permission was taken away.";

export const browserMicrophone = {
  /** Whether the browser is being asked for it. */
  starting: false,
  /** What `openCapture` gave, while the microphone is open. */
  capture: null,
  /** Why it last failed, or "". */
  problem: "",
  /** Audio dropped here because the network was too slow. */
  droppedMs: 0,
};

let socket = null;
let attempt = 0;
let previousStatus = null;
/** The server's name for this tab's stream. */
let ownStream = null;
/** The run of the server to which this tab last sent audio. */
let ownRun = null;

/** `automatic` is for when the user did not choose this source, so that it is not saved as their choice. */
export async function startBrowserMicrophone(deviceId = recall("microphone"), { automatic = false } = {}) {
  stopBrowserMicrophone();
  const thisAttempt = attempt;
  update({ starting: true, droppedMs: 0 });
  try {
    const capture = await openCapture(deviceId, {
      onBlock: send,
      onChange: () => update({}),
      onEnd: () => stopBrowserMicrophone(ENDED),
    });
    if (thisAttempt !== attempt) return capture.close();
    if (deviceId) remember("microphone", deviceId);
    update({ starting: false, capture });
    capture.resume();
    connect(automatic);
  } catch (error) {
    if (thisAttempt === attempt) stopBrowserMicrophone(error.message);
  }
}

export function stopBrowserMicrophone(problem = "") {
  attempt++;
  if (socket) {
    socket.onclose = socket.onmessage = null;
    socket.close(NORMAL_CLOSE);
  }
  socket = ownStream = null;
  browserMicrophone.capture?.close();
  update({ starting: false, capture: null, problem });
}

function update(changes) {
  Object.assign(browserMicrophone, changes);
  keepAwake("microphone", browserMicrophone.capture !== null);
  emit("browser-microphone");
}

function connect(automatic) {
  const { rate, name } = browserMicrophone.capture;
  let problem = "";
  ownRun = state.status?.run;
  socket = openSocket("/ws/audio", { source: "browser", rate, format: "f32le", name, automatic });
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.type === "error") problem = message.message;
  };
  socket.onclose = ({ code }) => {
    socket = null;
    // A normal close means that another source or tab has taken over.
    if (code === NORMAL_CLOSE || problem) stopBrowserMicrophone(problem);
    else setTimeout(resume, RETRY_MS);
  };
}

/** After a lost connection, carry on unless somebody has chosen another source meanwhile. */
function resume() {
  if (!browserMicrophone.capture || socket || !state.online) return;
  const { source, run, source_is_default: isDefault } = state.status;
  const isFree = ["unavailable", "idle"].includes(source.state) || isWaiting(source) || (isDefault && run !== ownRun);
  if (isFree || streamOf(state.status) === ownStream) return connect(true);
  stopBrowserMicrophone();
  notify("kwscope has another source now, so this tab's microphone is off.");
}

function send(block) {
  const { capture } = browserMicrophone;
  if (!capture || socket?.readyState !== WebSocket.OPEN) return;
  if (socket.bufferedAmount < MOST_UNSENT_SECONDS * capture.rate * block.BYTES_PER_ELEMENT) socket.send(block);
  else browserMicrophone.droppedMs += (1000 * block.length) / capture.rate;
}

const isWaiting = (source) => source.kind === "browser" && source.state === "waiting";
const streamOf = (status) => `${status.run}/${status.stream}`;

on("status", (status) => {
  const before = previousStatus;
  previousStatus = status;
  const { capture, starting, problem } = browserMicrophone;
  if (socket && status.source.kind === "browser") ownStream = streamOf(status);
  if (capture) return resume();
  // A tab never takes the place of one that has left, or of one that is about to resume.
  const isInvited =
    isWaiting(status.source) && (!before || (before.run !== status.run && before.source.kind !== "browser"));
  // A permission that is given late must not undo what was chosen meanwhile.
  const hasChanged = before?.source_stream !== status.source_stream || before?.source.kind !== status.source.kind;
  const isOvertaken = before?.run === status.run && hasChanged && !isWaiting(status.source);
  if (isInvited && !starting) startBrowserMicrophone(undefined, { automatic: true });
  else if ((isOvertaken && starting) || (hasChanged && problem && status.source.kind !== "browser")) stopBrowserMicrophone();
});

// Browsers start audio only after a gesture.
for (const gesture of ["click", "keydown"]) {
  addEventListener(gesture, () => browserMicrophone.capture?.isPaused && browserMicrophone.capture.resume());
}
