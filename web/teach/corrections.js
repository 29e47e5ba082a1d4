// The two keys that mend a phrase while it runs: one adds a miss, the other a false alarm.
import { playAudio } from "../audio/player.js";
import { audioOf } from "../collect/samples.js";
import { on } from "../core/bus.js";
import { fill, h } from "../core/dom.js";
import { icon, iconButton } from "../core/icons.js";
import { notify, notifyError } from "../core/notices.js";
import { addShortcut } from "../core/shortcuts.js";
import { state } from "../core/state.js";
import { addFalseAlarm, addMiss, discard, teach, teaching } from "./lessons.js";
import { isPrompting } from "./prompter.js";

/** `chosen()` names the phrase that a miss belongs to, if there is one. */
export function corrections(chosen) {
  const last = h("div.row.last-correction");
  const kinds = [
    {
      key: "A",
      name: "It missed me",
      description: "It missed me: add what I just said to the phrase",
      what: "miss",
      add: () => addMiss(chosen()),
    },
    {
      key: "W",
      name: "False alarm",
      description: "Wrong: the last detection was a false alarm",
      what: "false alarm",
      add: () => addFalseAlarm(state.detections.at(-1)?.id ?? null),
    },
  ];

  async function correct({ what, add }) {
    if (isPrompting()) return;
    if (!chosen()) throw new Error("no taught phrase is running; teach one first");
    const { name, sample } = await add();
    notify(`Added the ${what}. Teaching “${name}” again…`, { key: "teaching" });
    const play = iconButton("play", `Play the ${what}`, () => playAudio(audioOf(sample), play));
    const onclick = () => takeBack(name, sample).catch(notifyError);
    const about = h("span.hint", { title: name }, `Added a ${what}`);
    fill(last, play, about, h("button.quiet", { onclick }, icon("undo"), "Take back"));
    last.dataset.phrase = name;
  }

  async function takeBack(name, sample) {
    await discard({ ids: [sample.id] });
    fill(last);
    await teach(name);
  }

  const buttons = kinds.map((kind) => {
    const run = () => correct(kind).catch((error) => notifyError(error, "teaching"));
    addShortcut({ keys: [kind.key], description: kind.description, run, page: "live" });
    const attributes = { onclick: run, title: kind.description, "aria-keyshortcuts": kind.key };
    return h("button", attributes, kind.name, h("kbd", { "aria-hidden": "true" }, kind.key));
  });
  on("teaching", () => teaching.overview?.phrases.some(({ name }) => name === last.dataset.phrase) || fill(last));
  return h("div.stack.corrections", {}, h("div.row", {}, buttons), last);
}
