// Form pieces that the Collect page and the live page's dialog share.
import { fill, h } from "../core/dom.js";
import { iconButton } from "../core/icons.js";
import { recall, remember } from "../core/preferences.js";
import { onStatus } from "../core/state.js";
import { FLAG_NAMES, NOISE, TALK } from "./samples.js";
import { singlePress } from "./single-press.js";

const LABEL_LIST = "known-labels";
const SERIOUS = ["lost_audio", "clipped"];

export function field(name, control) {
  return h("label.field", {}, h("span.field-name", {}, name), control);
}

/** A text box whose value this browser remembers. */
export function rememberedInput(name, attributes = {}) {
  const input = h("input", { type: "text", autocomplete: "off", spellcheck: "false", ...attributes });
  input.value = recall(name) ?? input.value;
  input.addEventListener("input", () => remember(name, input.value));
  return input;
}

export function speakerInput() {
  return rememberedInput("speaker", { placeholder: "Any name", required: true });
}

/** A text box that offers the model's labels. */
export function labelInput(attributes = {}) {
  if (!document.getElementById(LABEL_LIST)) {
    const list = document.body.appendChild(h("datalist", { id: LABEL_LIST }));
    onStatus(({ model }) =>
      fill(
        list,
        [...model.labels, NOISE].map((value) => h("option", { value })),
      ),
    );
  }
  return h("input", { type: "text", list: LABEL_LIST, autocomplete: "off", spellcheck: "false", ...attributes });
}

export function qualityBadges({ flags, heard, label, labelled_by: labeller, source, missing }) {
  if (missing) return h("span.badge.bad", {}, "File missing");
  const name = (flag) => (flag === "model_disagrees" ? `Model hears “${heard}”` : FLAG_NAMES[flag]);
  // A file that was found in a label's folder has no known labeller either, but someone put it there.
  const isGuessed = labeller === "unknown" && source !== "folder";
  const doubt = labeller === "model" ? "Model-labelled" : isGuessed && "Label unconfirmed";
  return [
    flags.map((flag) => h(SERIOUS.includes(flag) ? "span.badge.bad" : "span.badge.warn", {}, name(flag))),
    doubt && h("span.badge.engine", {}, doubt),
    !flags.length && !doubt && h("span.badge.good", {}, "Good"),
    heard === null && ![NOISE, TALK].includes(label) && h("span.badge", {}, "Model not asked"),
  ];
}

/** A modal form. It closes once `submit()` has resolved, and shows why not if that rejects. */
export function showDialog(title, content, { action, submit, onclose = () => {}, wide = false }) {
  const problem = h("p.callout", { role: "alert", hidden: true });
  const button = h("button.primary", { type: "submit" }, action);
  async function onsubmit(event) {
    event.preventDefault();
    button.disabled = true;
    try {
      await submit();
      dialog.close("done");
    } catch (error) {
      problem.textContent = error.message;
      problem.hidden = button.disabled = false;
    }
  }
  const dialog = h(
    wide ? "dialog.card.asking.wide" : "dialog.card.asking",
    { "aria-label": title },
    h(
      "header",
      {},
      h("h2", {}, title),
      iconButton("close", "Close", () => dialog.close()),
    ),
    h("form.stack", { onsubmit }, content, problem, button),
  );
  dialog.addEventListener("close", () => {
    dialog.remove();
    onclose(dialog.returnValue === "done");
  });
  document.body.appendChild(singlePress(dialog)).showModal();
}
