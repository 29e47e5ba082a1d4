import { currentPath } from "./router.js";

const TAKES_TEXT = "textarea, input:not([type=range], [type=checkbox], [type=radio])";
const shortcuts = [];
let clickedList = null;

/**
 * `keys` are values of `KeyboardEvent.key`; the help lists the first. With `page`, it works on that page only.
 * With `when`, it works only while that holds, and then wins over another use of its key.
 */
export function addShortcut({ keys, description, run, page = null, repeats = false, when = null }) {
  shortcuts[when ? "unshift" : "push"]({ keys, description, run, page, repeats, when });
}

export function activeShortcuts() {
  return shortcuts.filter(({ page, when }) => (page === null || page === currentPath()) && (!when || when()));
}

// After a pick with the mouse, a presenter's arrows and Page Down must not pick again.
addEventListener("pointerdown", ({ target }) => (clickedList = target.closest?.("select")));
addEventListener("change", ({ target }) => target === clickedList && target.blur());

addEventListener("keydown", (event) => {
  // Many layouts type brackets with AltGr or Option.
  const isSymbol = /^[^\p{L}\p{N}]$/u.test(event.key) && event.altKey;
  const isChord = event.metaKey || ((event.ctrlKey || event.altKey) && !isSymbol);
  if (isChord || event.target.closest?.(TAKES_TEXT) || document.querySelector("dialog[open]")) return;
  if (event.target instanceof HTMLSelectElement) {
    clickedList = null;
    // A closed list would jump to the entry that begins with the letter. It keeps the arrows, Space and Enter.
    if (!/^\S$/u.test(event.key)) return;
    event.preventDefault();
  }
  const pressed = event.key?.toLowerCase();
  const shortcut = activeShortcuts().find(({ keys }) => keys.some((key) => key.toLowerCase() === pressed));
  if (!shortcut || (event.repeat && !shortcut.repeats)) return;
  event.preventDefault();
  shortcut.run();
});
