// One key for when the board fails on stage.
import { startBrowserMicrophone, stopBrowserMicrophone } from "../audio/browser-microphone.js";
import { request } from "../core/api.js";
import { h, setText } from "../core/dom.js";
import { notify, notifyError } from "../core/notices.js";
import { addShortcut } from "../core/shortcuts.js";
import { onStatus, state } from "../core/state.js";

/** The last press's answer, while it is awaited. A second press goes by that, since the status may not have come. */
let pending = null;

async function toggleFallback(earlier) {
  const before = (await earlier) ?? state.status;
  if (state.online && !before.board) return notify("No board is connected, so there is nothing to fall back from.");
  const status = await request(before?.fallback ? "DELETE" : "PUT", "/api/fallback");
  if (status.source.kind !== "browser") stopBrowserMicrophone();
  // kwscope's computer has no microphone of its own.
  else if (status.fallback && status.source.state === "waiting") startBrowserMicrophone(undefined, { automatic: true });
  return status;
}

function press() {
  const answer = (pending = toggleFallback(pending).catch(notifyError));
  answer.then(() => pending === answer && (pending = null));
}

export function fallbackBanner() {
  const element = h("p.fallback", { role: "status", hidden: true });
  addShortcut({
    keys: ["F"],
    description: "Fall back to the host's microphone and model, or return",
    run: press,
    page: "live",
  });
  onStatus(({ fallback, source }) => {
    const microphone = `${source.kind === "browser" ? "the browser's" : "the host's"} microphone`;
    const hearing = source.state === "running" ? microphone : `${microphone} (not on yet)`;
    setText(element, fallback ? `Fallback: ${hearing} and the host's model, not the board` : "");
    element.hidden = !fallback;
  });
  return element;
}
