// One clip from the board's microphone, which works on a link too slow for live audio.
import { playAudio } from "../audio/player.js";
import { respond } from "../core/api.js";
import { h, setText } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { onStatus, state } from "../core/state.js";

const SECONDS = 2;
const IDLE = "Record a clip";

export function clipRecorder() {
  const label = h("span", {}, IDLE);
  const start = h("button", { onclick: record }, icon("microphone"), label);
  const save = h("a", { download: "board-clip.wav", hidden: true }, "Save");
  const play = h("button.quiet", { onclick: () => playAudio(save.href), hidden: true }, "Play");
  const element = h("div.recorder", { hidden: true }, start, play, save);

  async function record() {
    const seconds = Math.min(SECONDS, state.status.board.record_seconds);
    start.disabled = true;
    setText(label, "Recording…");
    const timer = setTimeout(() => setText(label, "Fetching…"), seconds * 1000);
    try {
      const response = await respond("POST", `/api/board/record?seconds=${seconds}`);
      const clip = await response.blob();
      URL.revokeObjectURL(save.href);
      save.href = URL.createObjectURL(clip);
      save.hidden = play.hidden = false;
    } catch (error) {
      notifyError(error);
    }
    clearTimeout(timer);
    setText(label, IDLE);
    start.disabled = false;
  }

  onStatus(({ board }) => (element.hidden = !board?.record_seconds));
  return element;
}
