// Changing the marks of what was really said, and making samples of them.
import { field, labelInput, showDialog } from "../collect/fields.js";
import { NOT_KEYWORDS } from "../collect/keep.js";
import { counted, FLAG_NAMES } from "../collect/samples.js";
import { request } from "../core/api.js";
import { emit } from "../core/bus.js";
import { h } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { recall } from "../core/preferences.js";
import { clockTime, isMissed } from "./kinds.js";
import { markAt, select, selection } from "./selection.js";
import { changeReplay, replayPath, session } from "./session.js";

const isSame = (one, other) => ["label", "start", "stop"].every((key) => one[key] === other?.[key]);

/** `change(marks)` runs when its turn has come, on the marks as they are then. */
const changeMarks = (change) => changeReplay(({ marks }) => request("PUT", replayPath("/marks"), change(marks)));

export function askForLabel() {
  const { stretch, finding, mark, lane } = selection;
  if (!stretch) throw new Error("nothing is selected; pick a finding, or drag along the row under the features");
  const { start, stop } = mark ?? stretch;
  const input = labelInput({ value: (mark ?? finding)?.label, required: true, autofocus: true });
  const choices = [...lane.keywords.map((word) => [word, word]), ...Object.entries(NOT_KEYWORDS)].map(
    ([name, label]) => {
      const onclick = () => Object.assign(input, { value: label }).form.requestSubmit();
      return h("button", { type: "button", onclick }, h("bdi.name", {}, name));
    },
  );
  async function submit() {
    const made = { label: input.value.trim(), start, stop };
    if (await changeMarks((marks) => [...marks.filter((other) => !isSame(other, mark)), made])) select("mark", made);
  }
  const content = [
    field(`What was said from ${clockTime(start)} to ${clockTime(stop)}?`, input),
    h("div.row.label-choices", {}, choices),
  ];
  showDialog(mark ? "Relabel the mark" : "Mark a word", content, { action: "Mark", submit });
  input.select();
}

function selectedMark() {
  if (!selection.mark) throw new Error("no mark is selected; pick one, or make one with M");
  return selection.mark;
}

export async function removeMark() {
  const mark = selectedMark();
  await changeMarks((marks) => marks.filter((other) => !isSame(other, mark)));
  notify(`Removed the mark “${mark.label}” at ${clockTime(mark.start)}.`, { key: "replay" });
}

/** Once anything is marked, an unmarked detection counts as a false alarm; this vouches for them all. */
export async function markDetections() {
  const fired = selection.lane.findings.filter((finding) => !isMissed(finding) && !markAt(finding));
  await changeMarks((marks) => [...marks, ...fired.map(({ label, start, stop }) => ({ label, start, stop }))]);
  notify(`Marked ${counted(fired.length, "detection")} as said.`, { key: "replay" });
}

export async function importMarks(file) {
  const before = session.replay.marks.length;
  const replay = await changeReplay(() => request("POST", replayPath("/marks/file"), file)).catch((error) => {
    throw new Error(`Cannot take marks from “${file.name}”: ${error.message}`, { cause: error });
  });
  if (replay) notify(`Added ${counted(replay.marks.length - before, "mark")} from “${file.name}”.`, { key: "replay" });
}

export async function keepAsSample() {
  const { label, start, stop } = selectedMark();
  const speaker = recall("speaker")?.trim() || "anonymous";
  const sample = await request("POST", replayPath("/samples"), { label, start, stop, speaker });
  const flags = sample.flags.map((flag) => FLAG_NAMES[flag].toLowerCase()).join(", ");
  notify(`Kept “${sample.label}” for Adapt, as ${sample.path}${flags && ` (${flags})`}. Collect lists it.`, {
    key: "replay",
  });
  emit("samples");
}

/** Writes the marks beside the run; the last ten minutes become a run first. */
export async function saveReplay() {
  await changeReplay(async () => {
    const saved = await request("POST", replayPath("/save"));
    notify(saved.marks_path ? `Saved the marks as ${saved.marks_path}.` : `Saved as ${saved.path}.`, { key: "replay" });
    return request("GET", replayPath());
  });
}

/** From the page's own copy, which outlasts the server's. */
export function downloadMarks({ name, marks }) {
  const lines = marks.map(({ start, stop, label }) => `${start.toFixed(6)}\t${stop.toFixed(6)}\t${label}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/plain" }));
  h("a", { href, download: `${name.replace(/\.\w+$/, "")}.txt` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
