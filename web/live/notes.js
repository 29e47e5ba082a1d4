// What the user might not expect of this run: saved choices that are not in force, and a model's changed file.
import { chooseModel } from "../core/api.js";
import { card, fill, h, whenChanged } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { iconButton } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { onStatus, state } from "../core/state.js";

export function notesPanel() {
  const list = h("div.stack", { role: "status" });
  const element = card("notes", "Notes", null, list);
  element.hidden = true;
  const dismissed = new Set();
  const keyOf = ({ message }) => `${state.status.run} ${state.status.model.digest} ${message}`;

  function note(notice) {
    const dismiss = () => {
      dismissed.add(keyOf(notice));
      render();
    };
    const canLoad = notice.topic === "model_file" && notice.message.endsWith("on the page");
    return h(
      "div.callout",
      {},
      h("div.stack", {}, sentence(notice.message), canLoad && h("button", { onclick: loadAgain }, "Load it again")),
      iconButton("close", "Dismiss the note", dismiss),
    );
  }

  const show = whenChanged((notices) => {
    element.hidden = !notices.length;
    fill(list, notices.map(note));
  });
  const render = () => show(state.status.notices.filter((notice) => !dismissed.has(keyOf(notice))));
  onStatus(render);
  return element;
}

function loadAgain() {
  chooseModel(state.status.model.name).catch(notifyError);
}
