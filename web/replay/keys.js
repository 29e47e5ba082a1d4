import { h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { addShortcut } from "../core/shortcuts.js";
import { session } from "./session.js";

/** A key of the Replay page. Returns what it runs, which shows its own failure. */
export function addReplayKey({ run, needsReplay = true, ...shortcut }) {
  const guarded = async () => {
    try {
      if (session.replay || !needsReplay) await run();
    } catch (error) {
      notifyError(error, "replay");
    }
  };
  addShortcut({ ...shortcut, run: guarded, page: "replay" });
  return guarded;
}

/** A key, and a button that does the same: one that says `text`, or else only a picture. */
export function keyButton({ picture, text = null, ...shortcut }) {
  const title = `${shortcut.description} (${shortcut.keys[0]})`;
  const attributes = { onclick: addReplayKey(shortcut), title, "aria-label": !text && shortcut.description };
  return h(text ? "button" : "button.quiet.square", attributes, icon(picture), text && h("span", {}, text));
}
