// A take is audio that the server holds in memory. Only `keepTake` writes to its disk.
import { request } from "../core/api.js";
import { emit } from "../core/bus.js";

const pathOf = (take) => `/api/takes/${take.id}`;

export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
export const startTake = (options) => request("POST", "/api/takes", options);
export const loadTake = (file) => request("POST", `/api/takes/file?${new URLSearchParams({ name: file.name })}`, file);
export const heldTakes = () => request("GET", "/api/takes");
export const stopTake = (take) => request("POST", `${pathOf(take)}/stop`);
export const envelopeOf = (take) => request("GET", `${pathOf(take)}/envelope`);
export const reviseTake = (take, review) => request("PUT", `${pathOf(take)}/review`, review);
export const heardAt = async (take, start) => (await request("GET", `${pathOf(take)}/heard?start=${start}`)).heard;
export const cutAudio = (take, start, seconds) => `${pathOf(take)}/audio?${new URLSearchParams({ start, seconds })}`;
// One that has gone already needs no dropping.
export const dropTake = (take) => request("DELETE", pathOf(take)).catch(() => null);

/** Resolves to the take once it has been recorded; `onProgress` gets it meanwhile. */
export async function recorded(take, onProgress = () => {}) {
  while (take.state === "recording") {
    onProgress(take);
    take = await request("GET", `${pathOf(take)}?wait=0.5`);
  }
  if (take.state === "failed") throw new Error(take.message);
  return take;
}

/** Resolves to the stored samples. */
export async function keepTake(take, keeping) {
  const samples = await request("POST", `${pathOf(take)}/keep`, keeping);
  emit("samples");
  return samples;
}
