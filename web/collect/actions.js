// What can be done to the selected samples, or without a selection to the one under the cursor.
import { h, setText } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { field, labelInput, showDialog } from "./fields.js";
import { filter } from "./filter.js";
import { addCollectKey } from "./keys.js";
import { canUndo, checkWithModel, confirmLabels, counted, erase, relabel, remove, restore, undo } from "./samples.js";

const byId = (samples) => ({ ids: samples.map(({ id }) => id) });

export function actionBar({ chosen, total, clear }) {
  function askLabel(samples) {
    const input = labelInput({ required: true, autofocus: true });
    const submit = () => relabel(samples, input.value).then(clear);
    showDialog(`Relabel ${counted(samples.length)}`, field("New label", input), { action: "Relabel", submit });
  }

  function askErase(which, count) {
    const submit = () => erase(which);
    showDialog(`Erase ${counted(count)}`, h("p", {}, "This cannot be undone."), { action: "Erase for good", submit });
  }

  const actions = [
    { name: "Relabel", picture: "tag", key: "L", run: askLabel },
    { name: "Confirm", picture: "check", key: "C", description: "Confirm the label", run: confirmLabels },
    { name: "Ask the model", picture: "model", key: "M", run: checkWithModel },
    { name: "Delete", picture: "trash", key: "Delete", also: ["D"], run: (samples) => remove(byId(samples)) },
    { name: "Restore", picture: "undo", inTrash: true, run: (samples) => restore(byId(samples)) },
    { name: "Erase", picture: "trash", inTrash: true, run: (samples) => askErase(byId(samples), samples.length) },
  ].map(({ name, picture, key, also = [], description = name, run, inTrash = false }) => {
    const onclick = () => Promise.resolve(run(chosen())).catch(notifyError);
    const button = h("button.quiet", { onclick, title: key && `${description} (${key})` }, icon(picture), name);
    const press = () => button.hidden || button.click();
    if (key) addCollectKey({ keys: [key, ...also], description, run: press });
    return { button, inTrash };
  });

  function actOnAll() {
    const which = { where: { ...filter } };
    if (filter.deleted) askErase(which, total());
    else remove(which).catch(notifyError);
  }
  const all = h("button.quiet", { onclick: actOnAll });
  const undoLast = () => undo().catch(notifyError);
  const undoButton = h("button.quiet", { onclick: undoLast, title: "Undo (U)" }, icon("undo"), "Undo");
  addCollectKey({ keys: ["U"], description: "Undo", run: undoLast });
  const selected = h("span.value.push");

  return {
    element: h(
      "div.row.sample-actions",
      {},
      actions.map(({ button }) => button),
      undoButton,
      selected,
      all,
    ),
    refresh(ticked) {
      for (const { button, inTrash } of actions) {
        button.hidden = inTrash !== Boolean(filter.deleted);
        button.disabled = !chosen().length;
      }
      undoButton.disabled = !canUndo();
      all.hidden = !total() || !Object.keys(filter).length;
      setText(all, `${filter.deleted ? "Erase" : "Delete"} all ${total().toLocaleString("en")}`);
      setText(selected, ticked ? `${ticked} selected` : "");
    },
  };
}
