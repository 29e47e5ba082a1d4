// What the server has taught, and the requests that change it. Emits "teaching" on the bus after each change.
import { request } from "../core/api.js";
import { emit, on, onAny } from "../core/bus.js";
import { sentence } from "../core/format.js";
import { hasMovedOn } from "../core/job-progress.js";
import { notify } from "../core/notices.js";
import { currentPath } from "../core/router.js";
import { state } from "../core/state.js";

const PATH = "/api/teach";
const phrasePath = (name) => `${PATH}/phrase?${new URLSearchParams({ name })}`;
let asked = 0;

export const MODEL_FILE = `${PATH}/model`;
export const teaching = {
  /** As GET /api/teach; null until it has answered. */
  overview: null,
  job: null,
};

export const isTeaching = () => teaching.job?.state === "running";
export const lookUp = (name) => request("GET", phrasePath(name));
export const teach = (name) => change("POST", PATH, { name });
export const removePhrase = (name) => change("DELETE", phrasePath(name));
export const hearCommands = (commands) => change("PATCH", PATH, { commands });
export const cancelLesson = () => change("DELETE", PATH);
export const addMiss = (name) => change("POST", `${PATH}/miss`, { name });
export const addFalseAlarm = (detection) => change("POST", `${PATH}/false-alarm`, { detection });

/** Into the trash, with no word of an Undo, which is the Collect page's. `which` is `{ ids }` or `{ where }`. */
export const discard = (which) => change("POST", "/api/samples/actions", { action: "delete", ...which });

async function change(method, path, body) {
  try {
    return await request(method, path, body);
  } finally {
    await load();
  }
}

async function load() {
  if (!state.online || currentPath() !== "live") return;
  const mine = ++asked;
  const overview = await request("GET", PATH).catch(() => null);
  if (!overview || mine !== asked) return;
  Object.assign(teaching, { overview, job: overview.job });
  emit("teaching");
}

function follow(job) {
  if (job.kind !== "teaching") return;
  const isNews = hasMovedOn(teaching.job, job);
  teaching.job = job;
  emit("teaching");
  if (isNews || job.state !== "running") load();
  // The presenter view hides the panel.
  if (job.state === "done") notify(sentence(job.message), { key: "teaching" });
  if (job.state === "failed") notify(sentence(job.message), { key: "teaching", kind: "error" });
}

export function followLessons() {
  on("job", follow);
  // "stream" also says that another model runs.
  onAny(["stream", "page", "connection", "samples"], load);
  load();
}
