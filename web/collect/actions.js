// What can be done to the selected samples, or without a selection to the one under the cursor.
import { h, setText } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { field, labelInput, showDialog } from "./fields.js";
import { filter } from "./filter.js";
import { addCollectKey } from "./keys.js";
import {
  canUndo,
  checkWithModel,
  confirmLabels,
  counted,
  erase,
  forget,
  relabel,
  remove,
  restore,
  undo,
} from "./samples.js";

const FORGETTING = "Their history is dropped for good. Left alone, they come back with their files.";
const shownPlace = () => (filter.missing ? "missing" : filter.deleted ? "trash" : "samples");

function askErase(which, count) {
  const submit = () => erase(which);
  showDialog(`Erase ${counted(count)}`, h("p", {}, "This cannot be undone."), { action: "Erase for good", submit });
}

function askForget(which, count) {
  const submit = () => forget(which);
  showDialog(`Forget ${counted(count)}`, h("p", {}, FORGETTING), { action: "Forget for good", submit });
}

/** How samples leave each place. */
const REMOVALS = {
  samples: { name: "Delete", key: "Delete", also: ["D"], run: remove },
  trash: { name: "Erase", run: askErase },
  missing: { name: "Forget", run: askForget },
};

export function actionBar({ chosen, total, clear }) {
  function askLabel(which, count) {
    const input = labelInput({ required: true, autofocus: true });
    const submit = () => relabel(which, input.value).then(clear);
    showDialog(`Relabel ${counted(count)}`, field("New label", input), { action: "Relabel", submit });
  }

  const actions = [
    { name: "Relabel", picture: "tag", key: "L", run: askLabel },
    { name: "Confirm", picture: "check", key: "C", description: "Confirm the label", run: confirmLabels },
    { name: "Ask the model", picture: "model", key: "M", run: checkWithModel },
    { name: "Restore", picture: "undo", place: "trash", run: restore },
    ...Object.entries(REMOVALS).map(([place, removal]) => ({ ...removal, picture: "trash", place })),
  ].map(({ name, picture, key, also = [], description = name, run, place = "samples" }) => {
    const onclick = () => {
      const ids = chosen().map(({ id }) => id);
      run({ ids }, ids.length)?.catch(notifyError);
    };
    const button = h("button.quiet", { onclick, title: key && `${description} (${key})` }, icon(picture), name);
    const press = () => button.hidden || button.click();
    if (key) addCollectKey({ keys: [key, ...also], description, run: press });
    return { button, place };
  });

  const actOnAll = () => REMOVALS[shownPlace()].run({ where: { ...filter } }, total())?.catch(notifyError);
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
      for (const { button, place } of actions) {
        button.hidden = place !== shownPlace();
        button.disabled = !chosen().length;
      }
      undoButton.disabled = !canUndo();
      all.hidden = !total() || !Object.keys(filter).length;
      setText(all, `${REMOVALS[shownPlace()].name} all ${total().toLocaleString("en")}`);
      setText(selected, ticked ? `${ticked} selected` : "");
    },
  };
}
