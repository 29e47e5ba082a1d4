// The chosen lane's findings as a list, and the keys that step through them.
import { on } from "../core/bus.js";
import { card, h, setText } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { keyButton, addReplayKey } from "./keys.js";
import { CAUSES, clockTime, isMissed, KINDS, kindSymbol, laneLetter, peakPercent } from "./kinds.js";
import { longList } from "./long-list.js";
import { goTo, selection, step } from "./selection.js";
import { session } from "./session.js";

const FILTERS = { All: () => true, Missed: isMissed, Fired: (finding) => !isMissed(finding) };

export function findingsCard() {
  const list = longList("Findings", {
    row,
    pick: (finding) => goTo("finding", finding),
    empty: "Nothing of this kind was found.",
  });
  const buttons = Object.keys(FILTERS).map((name) => h("button", { onclick: () => choose(name) }));
  const laneName = h("span.hint");
  let [filter, listed] = ["All", null];

  function choose(name) {
    [filter, listed] = [name, null];
    show();
  }

  function show() {
    const { lane, finding } = selection;
    if (!lane) return;
    if (finding && !FILTERS[filter](finding) && listed) return choose("All");
    if (lane !== listed) {
      listed = lane;
      list.show(lane.findings.filter(FILTERS[filter]));
      Object.entries(FILTERS).forEach(([name, wanted], index) => {
        setText(buttons[index], `${name} ${lane.findings.filter(wanted).length.toLocaleString("en")}`);
        buttons[index].ariaPressed = name === filter;
      });
      const { lanes } = session.replay;
      setText(laneName, lanes.length > 1 ? `Lane ${laneLetter(lanes.indexOf(lane))}` : "");
    }
    list.mark(finding);
  }

  const stepper = (direction, wanted, lacking) => ({
    run: () => step(direction, wanted ?? FILTERS[filter]) || notify(`This lane has no ${lacking}.`, { key: "replay" }),
    repeats: true,
  });
  const arrows = [
    {
      picture: "back",
      keys: ["↑", "ArrowUp", "K"],
      description: "Previous finding",
      ...stepper(-1, null, "such finding"),
    },
    {
      picture: "next",
      keys: ["↓", "ArrowDown", "J"],
      description: "Next finding",
      ...stepper(1, null, "such finding"),
    },
  ].map(keyButton);
  addReplayKey({ keys: ["N"], description: "Next miss", ...stepper(1, isMissed, "miss") });
  addReplayKey({ keys: ["B"], description: "Back to the miss before", ...stepper(-1, isMissed, "miss") });
  on("replay-selection", show);
  show();
  const filters = h("div.segments", { role: "group", "aria-label": "Findings to list" }, buttons);
  return card("lane-findings", "Findings", [laneName, arrows], filters, list.element);
}

function row(finding) {
  const { kind, label, cause, time, peak, reason } = finding;
  const why = kind === "detection" ? "" : (CAUSES[cause] ?? KINDS[kind].name.toLowerCase());
  return [
    kindSymbol(kind),
    h("span.visually-hidden", {}, KINDS[kind].name),
    h("bdi.name", { title: label }, label ?? "speech"),
    h("span.name.hint.cause", { title: reason || null }, why),
    h("span.value", {}, peak === null ? "" : peakPercent(finding)),
    h("time.value", {}, clockTime(time)),
  ];
}
