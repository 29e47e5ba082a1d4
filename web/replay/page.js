import { counted } from "../collect/samples.js";
import { on, onAny } from "../core/bus.js";
import { fill, h, whenChanged } from "../core/dom.js";
import { acceptDrops } from "../core/drops.js";
import { notifyError } from "../core/notices.js";
import { currentPath } from "../core/router.js";
import { state } from "../core/state.js";
import { differencesCard } from "./differences.js";
import { findingsCard } from "./findings.js";
import { downloadMarks, importMarks } from "./marking.js";
import { marksCard } from "./marks.js";
import { openerCard } from "./opener.js";
import { openFile, openOnVisit } from "./opening.js";
import { forgetLost, session } from "./session.js";
import { timelineCard } from "./timeline.js";
import { whatIfCard } from "./what-if.js";
import { whyCard } from "./why.js";

const LABEL_FILE = /\.(txt|csv|tsv)$/i;

export const replayPage = { path: "replay", title: "Replay", create };

function create() {
  const empty = h("section.card.nothing-open");
  const cards = [
    timelineCard(),
    h("div.answers", {}, whyCard(), findingsCard()),
    h("div.trials", {}, whatIfCard(), differencesCard(), marksCard()),
  ];
  const desk = h("div.desk", {}, cards);
  const explain = whenChanged((lost) => fill(empty, h("div.prompt", {}, lost ? ofLost(lost) : invitation())));

  function show() {
    desk.hidden = !session.replay;
    empty.hidden = !desk.hidden;
    explain(session.lost);
  }

  on("replay", show);
  onAny(["page", "connection"], () => currentPath() === "replay" && state.online && openOnVisit().catch(notifyError));
  acceptDrops("replay", { invitation: "Drop audio to replay, or its Audacity labels", take });
  show();
  return h("div.replay", {}, openerCard(), empty, desk);
}

/** Audio may come together with its labels. */
async function take(files) {
  const [audio, ...others] = files.filter(({ name }) => !LABEL_FILE.test(name));
  if (others.length) throw new Error(`that is ${others.length + 1} recordings; drop one at a time`);
  const before = session.replay?.id;
  if (audio) await openFile(audio);
  if (audio && session.replay?.id === before) return;
  if (!session.replay) throw new Error("labels need their recording; open that first");
  for (const file of files) if (file !== audio) await importMarks(file);
}

function invitation() {
  return [
    h("h2", {}, "It missed you? See why"),
    h(
      "p",
      {},
      "Speak on the ",
      h("a", { href: "#/live" }, "Live page"),
      " and come back: the last ten minutes stay in memory. Or open a saved run, or drop any audio file here.",
    ),
  ];
}

function ofLost(lost) {
  const download = () => {
    downloadMarks(lost);
    forgetLost();
  };
  return [
    h("h2", {}, "That replay is gone"),
    h("p", {}, `kwscope no longer holds “${lost.name}”: it was restarted, or has opened three others since.`),
    lost.marks?.length > 0 &&
      h("button", { onclick: download }, `Download its ${counted(lost.marks.length, "unsaved mark")}`),
  ];
}
