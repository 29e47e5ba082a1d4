// The Collect page's keys. While a take is open they are its own, unless the focus is on the saved samples.
import { addShortcut } from "../core/shortcuts.js";

let takeKeys = null;

/** `keys` gives, by a shortcut's first key, what it does instead; the others do nothing. Null ends that. */
export function lendKeys(keys) {
  takeKeys = keys;
}

export function addCollectKey({ run, ...shortcut }) {
  const isLent = () => takeKeys && !document.activeElement.closest(".samples, .sample");
  addShortcut({ ...shortcut, page: "collect", run: () => (isLent() ? takeKeys[shortcut.keys[0]]?.() : run()) });
}
