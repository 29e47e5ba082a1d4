// One taught phrase in the list: how its lesson went, its recordings, and what can be done with it.
import { playAudio } from "../audio/player.js";
import { showDialog } from "../collect/fields.js";
import { audioOf, counted, FLAG_NAMES } from "../collect/samples.js";
import { h } from "../core/dom.js";
import { duration, percent, sentence } from "../core/format.js";
import { icon, iconButton } from "../core/icons.js";
import { notify, notifyError } from "../core/notices.js";
import { discard, lookUp, removePhrase, teach } from "./lessons.js";

const MORE_RECORDINGS = 5;

/** `choice` is its radio button, if there are several. `record(name, count)` asks for more recordings. */
export function phraseItem(phrase, choice, record) {
  const { name, recordings, needs, changed, figures, caveats } = phrase;
  const rows = (wanted) => recordings.map((one, index) => wanted(one) && recordingRow(name, one, index + 1));
  const isOdd = ({ unlike, unused }) => unlike || unused;
  const more = Math.max(needs, MORE_RECORDINGS);
  const again = () => h("button", { onclick: () => teach(name).catch(notifyError), disabled: needs > 0 }, "Teach again");
  return h(
    "li.stack",
    { "data-phrase": name },
    h(
      "div.title",
      {},
      h("label.tick", { title: name }, choice, h("bdi.name", {}, name)),
      iconButton("trash", `Remove “${name}”`, () => askToRemove(phrase)),
    ),
    h("p.hint", {}, figures ? describe(figures) : "It was not taught on this page, so there are no figures."),
    caveats.map((caveat) => h("p.callout", {}, icon("warning"), sentence(caveat))),
    h("ul.recordings", {}, rows(isOdd)),
    changed && h("div.row.changed", {}, h("span.hint", {}, "Its recordings have changed."), again()),
    h(
      "details",
      {},
      h("summary", {}, counted(recordings.length, "recording")),
      h("ul.recordings", {}, rows((one) => !isOdd(one))),
      h("div.row", {}, h("button", { onclick: () => record(name, more) }, `Record ${more} more`), !changed && again()),
    ),
  );
}

function describe({ caught: { quiet, noise }, false_alarms_per_hour: alarms }) {
  const caught = `Of its own recordings it caught ${percent(quiet)} in quiet and ${percent(noise)} in noise.`;
  return `${caught} False alarms in an hour of talk: about ${Number(alarms.toFixed(1))}.`;
}

function recordingRow(name, recording, number) {
  const { seconds, flags, unlike, unused } = recording;
  // The model that was asked may not have known the phrase.
  const faults = flags.filter((flag) => flag !== "model_disagrees").map((flag) => FLAG_NAMES[flag]);
  const remarks = [unlike && "Unlike the others", unused && "Not used", ...faults];
  const play = iconButton("play", `Play recording ${number}`, () => playAudio(audioOf(recording), play));
  return h(
    "li",
    {},
    play,
    h("span.value", {}, duration(seconds * 1000)),
    h("span.remarks", {}, remarks.map((remark) => remark && h("span.badge.warn", {}, remark))),
    iconButton("close", `Drop recording ${number}`, () => drop(name, recording).catch(notifyError)),
  );
}

async function drop(name, { id }) {
  await discard({ ids: [id] });
  const { needs } = await lookUp(name);
  const next = needs ? `“${name}” stays as it is until you record ${needs} more.` : `Teaching “${name}” again…`;
  notify(`Moved it to the trash. ${next}`, { key: "teaching" });
  if (!needs) await teach(name);
}

function askToRemove({ name, recordings }) {
  const trash = h("input", { type: "checkbox" });
  async function submit() {
    await removePhrase(name);
    if (trash.checked) await discard({ where: { label: name } });
  }
  const kept = recordings.length ? "Its recordings stay, so you can teach it again." : "None of its recordings is here.";
  const content = [
    h("p", {}, "The model will no longer hear “", h("bdi", {}, name), `”. ${kept}`),
    recordings.length > 0 && h("label.tick", {}, trash, "Move its recordings to the trash too"),
  ];
  showDialog("Remove a phrase", content, { action: "Remove", submit });
}
