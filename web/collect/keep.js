// The live page's key: keep what was just missed, or just fired wrongly, under its right label.
import { h } from "../core/dom.js";
import { notify, notifyError } from "../core/notices.js";
import { addShortcut } from "../core/shortcuts.js";
import { cutEditor } from "./cut-editor.js";
import { field, showDialog, speakerInput } from "./fields.js";
import { dropTake, envelopeOf, keepTake, startTake } from "./takes.js";

export const NOT_KEYWORDS = { "Another word": "_unknown_", "Only noise": "_silence_" };

export function keepButton() {
  const run = () => offerRecent().catch(notifyError);
  const description = "Keep a miss or a false alarm as a sample";
  addShortcut({ keys: ["K"], description, run, page: "live" });
  return h("button.quiet", { onclick: run, title: `${description} (K)` }, "Keep a sample");
}

async function offerRecent() {
  const take = await startTake({ kind: "recent" });
  const editor = cutEditor(take, await envelopeOf(take), { single: true });
  const speaker = speakerInput();
  speaker.value ||= "anonymous";
  const shortcuts = Object.entries(NOT_KEYWORDS).map(([name, label]) => {
    const onclick = () => editor.setLabel(label);
    return h("button", { type: "button", onclick }, name);
  });
  async function submit() {
    const [sample] = await keepTake(take, { speaker: speaker.value, cuts: editor.wanted() });
    notify(`Kept as “${sample.label}”.`);
  }
  const content = [
    h("p.hint", {}, "The last seconds that were heard. Drag the cut if it is off, and give its right label."),
    editor.element,
    h("div.row", {}, shortcuts),
    field("Speaker", speaker),
  ];
  const onclose = (isKept) => isKept || dropTake(take);
  showDialog("Keep a sample", content, { action: "Keep", submit, onclose, wide: true });
}
