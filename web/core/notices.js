import { NO_ANSWER } from "./api.js";
import { on } from "./bus.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";
import { iconButton } from "./icons.js";
import { state } from "./state.js";

const SHOWN_MS = { info: 4000, error: 15000 };
const MOST_NOTICES = 3;

/** A passing message. It replaces an earlier one with the same `key` or text. */
export function notify(text, { kind = "info", key = text } = {}) {
  const list = document.getElementById("notices");
  const notice = h(
    `div.notice.${kind}`,
    { role: kind === "error" ? "alert" : "status", "data-key": key },
    h("span", {}, text),
    iconButton("close", "Dismiss", () => notice.remove()),
  );
  for (const other of [...list.children]) if (other.dataset.key === key || other.textContent === text) other.remove();
  list.append(notice);
  if (list.children.length > MOST_NOTICES) list.firstChild.remove();
  setTimeout(() => notice.remove(), SHOWN_MS[kind]);
}

/** For `promise.catch(notifyError)`. */
export function notifyError(error, key = undefined) {
  notify(sentence(error.message), { kind: "error", key });
}

// "kwscope does not answer" must not outlast its return.
on("connection", () => {
  for (const notice of document.querySelectorAll(".notice.error"))
    if (state.online && notice.textContent.includes(NO_ANSWER)) notice.remove();
});

/** Say something to screen readers only. */
export function announce(text) {
  // A new node, so that the same word twice is read twice.
  document.getElementById("announcer").replaceChildren(h("p", {}, text));
}
