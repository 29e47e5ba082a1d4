// Playing the open replay. The bus hears "replay-cursor" whenever `playback` changes.
import { stopAudio } from "../audio/player.js";
import { emit, on } from "../core/bus.js";
import { notify } from "../core/notices.js";
import { selection } from "./selection.js";
import { replayPath, session } from "./session.js";
import { showSpan, view } from "./view.js";

const MARGIN_SECONDS = 0.15;

export const playback = { time: 0, isPlaying: false };
const audio = Object.assign(new Audio(), { preload: "none" });
let end = Infinity;
let frame = 0;

/** The selected stretch, or else from the cursor on. */
export function togglePlayback() {
  if (playback.isPlaying) return pause();
  const { stretch } = selection;
  const from = playback.time < session.replay.seconds - MARGIN_SECONDS ? playback.time : 0;
  end = stretch ? stretch.stop + MARGIN_SECONDS : Infinity;
  stopAudio();
  if (audio.error || !audio.hasAttribute("src")) audio.src = replayPath("/audio.wav");
  playback.isPlaying = true;
  moveCursor(stretch ? Math.max(0, stretch.start - MARGIN_SECONDS) : from);
  if (!isInView(playback.time)) showSpan(playback.time);
  audio.play().catch((error) => {
    if (error.name === "AbortError") return;
    pause();
    notify("That audio cannot be played. The server may no longer have it.", { kind: "error" });
  });
  frame = requestAnimationFrame(function onframe() {
    frame = requestAnimationFrame(onframe);
    follow();
  });
}

export function moveCursor(time) {
  playback.time = time;
  if (playback.isPlaying) audio.currentTime = time;
  emit("replay-cursor");
}

function pause() {
  audio.pause();
  cancelAnimationFrame(frame);
  playback.isPlaying = false;
  emit("replay-cursor");
}

const isInView = (time) => time >= view.start && time <= view.start + view.span;

function follow() {
  if (!playback.isPlaying) return;
  // The view turns over with the cursor, unless the user has scrolled away from it.
  if (isInView(playback.time) && !isInView(audio.currentTime) && end === Infinity) showSpan(audio.currentTime);
  playback.time = audio.currentTime;
  if (audio.ended || playback.time >= end) pause();
  else emit("replay-cursor");
}

// A hidden tab gets no frames.
audio.ontimeupdate = follow;
audio.onerror = pause;
on("page", pause);
on("replay-selection", () => {
  const wanted = selection.stretch ? selection.stretch.stop + MARGIN_SECONDS : Infinity;
  if (playback.isPlaying && wanted !== end) pause();
});
on("replay", (isOther) => {
  if (!isOther) return;
  pause();
  audio.removeAttribute("src");
  audio.load();
  moveCursor(0);
});
