// The bar that names the open recording, and opens another.
import { AUDIO_ACCEPT } from "../audio/files.js";
import { request } from "../core/api.js";
import { on, onAny } from "../core/bus.js";
import { fill, h, setText, whenChanged } from "../core/dom.js";
import { sentence, timeOfDay } from "../core/format.js";
import { icon } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { currentPath } from "../core/router.js";
import { state } from "../core/state.js";
import { keyButton } from "./keys.js";
import { clockTime } from "./kinds.js";
import { saveReplay } from "./marking.js";
import { openFile, openLastMinutes, openRun } from "./opening.js";
import { hasUnsavedMarks, session } from "./session.js";
import { workLine } from "./work.js";

const kindName = (kind) =>
  ({ look_back: `Until ${timeOfDay(session.opened)}`, run: "Saved run", file: "Audio file" })[kind];

export function fileChooser(accept, label, take) {
  const input = h("input", { type: "file", accept, hidden: true, "aria-label": label });
  input.onchange = () => {
    if (input.files.length) take(input.files[0]).catch(notifyError);
    input.value = "";
  };
  return input;
}

export function openerCard() {
  const [name, about, warnings] = [h("bdi.name"), h("span.row"), h("div.stack.cautions")];
  const chooser = fileChooser(AUDIO_ACCEPT, "Audio file", openFile);
  const afresh = {
    picture: "undo",
    text: "Last ten minutes",
    keys: ["L"],
    description: "Open the last ten minutes afresh",
  };
  const latest = keyButton({ ...afresh, run: openLastMinutes, needsReplay: false });
  const browse = { picture: "file", text: "Open a file", keys: ["O"], description: "Open an audio file" };
  const file = keyButton({ ...browse, run: () => chooser.click(), needsReplay: false });
  const save = h("button", { onclick: () => saveReplay().catch(notifyError) }, icon("download"), h("span"));
  latest.classList.add("primary");

  const describe = whenChanged((kind, seconds, isUnsaved, texts, _opened) => {
    fill(
      about,
      kind && [h("span.value", {}, clockTime(seconds, 0)), h("span.badge", {}, kindName(kind))],
      isUnsaved && h("span.badge.warn", {}, "Unsaved marks"),
    );
    fill(
      warnings,
      texts?.map((text) => h("p.callout", {}, sentence(text))),
    );
    save.hidden = !(kind === "look_back" || (kind === "run" && isUnsaved));
    setText(save.lastChild, kind === "run" ? "Save the marks" : "Save as a run");
  });

  function show() {
    const { replay } = session;
    setText(name, replay?.name ?? "Nothing is open");
    name.title = name.textContent;
    describe(replay?.kind, replay?.seconds, hasUnsavedMarks(), replay?.warnings, session.opened);
  }

  on("replay", show);
  show();
  const bar = h(
    "div.bar-row",
    {},
    h("div.opened", {}, name, about),
    h("div.row.ways", {}, save, runsMenu(), file, latest),
  );
  return h("section.card.opener", { "aria-label": "Recording" }, bar, chooser, workLine("opener"), warnings);
}

function runsMenu() {
  const select = h("select", { "aria-label": "Saved runs", onfocus: refresh, onchange });
  const show = whenChanged((runs) => {
    fill(select, h("option", { value: "" }, runs.length ? "Open a saved run" : "No saved runs"), runs.map(option));
    select.disabled = !runs.length;
  });

  async function refresh() {
    if (currentPath() !== "replay" || !state.online) return;
    const runs = await request("GET", "/api/runs").catch(() => null);
    // The length of one that is being recorded is left out, or the list would be rebuilt as it opens.
    if (runs) show(runs.map((run) => [run.name, run.is_recording ? "recording" : clockTime(run.seconds, 0)]));
  }

  function onchange() {
    openRun(select.value).catch(notifyError);
    select.value = "";
  }

  onAny(["page", "connection", "run_saved"], refresh);
  on("replay", () => session.replay?.kind === "run" && !select.namedItem(session.replay.name) && refresh());
  show([]);
  return select;
}

const option = ([name, about]) => h("option", { value: name, name }, `${name} (${about})`);
