// The list of marks, and their way in and out.
import { speakerInput } from "../collect/fields.js";
import { on } from "../core/bus.js";
import { card, h } from "../core/dom.js";
import { duration } from "../core/format.js";
import { icon, iconButton } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { recall } from "../core/preferences.js";
import { clockTime } from "./kinds.js";
import { longList } from "./long-list.js";
import { importMarks, markDetections } from "./marking.js";
import { fileChooser } from "./opener.js";
import { goTo, selection } from "./selection.js";
import { noteDownload, replayPath, session } from "./session.js";

export function marksCard() {
  const empty = "Mark what was really said (M), or drop Audacity labels here, to count misses and false alarms.";
  const list = longList("Marks", { row, pick: (mark) => goTo("mark", mark), empty });
  const chooser = fileChooser(".txt,.csv,.tsv", "Label file", importMarks);
  const title = "Export Audacity labels";
  const download = h(
    "a.export",
    { download: true, onclick: noteDownload, title, "aria-label": title },
    icon("download"),
  );
  const vouch = iconButton("check", "Mark every detection as said", () => markDetections().catch(notifyError));
  const speaker = speakerInput();
  speaker.placeholder = "anonymous";

  function show() {
    if (!session.replay) return;
    list.show(session.replay.marks);
    list.mark(selection.mark);
    download.href = replayPath("/marks.txt");
    download.hidden = !session.replay.marks.length;
  }

  on("replay-selection", show);
  on("page", () => (speaker.value = recall("speaker") ?? ""));
  show();
  const tools = [vouch, iconButton("upload", "Import Audacity labels", () => chooser.click()), download, chooser];
  return card(
    "said",
    "Marks",
    tools,
    list.element,
    h("label.speaker-line", {}, h("span.hint", {}, "Speaker"), speaker),
  );
}

function row({ label, start, stop }) {
  return [
    h("bdi.name", { title: label }, label),
    h("span.value", {}, duration(1000 * (stop - start))),
    h("time.value", {}, clockTime(start)),
  ];
}
