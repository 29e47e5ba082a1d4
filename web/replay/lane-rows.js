// The timeline's lanes: each one's name and tallies over its plot.
import { counted } from "../collect/samples.js";
import { onAny } from "../core/bus.js";
import { fill, h, setText } from "../core/dom.js";
import { iconButton } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { laneLetter } from "./kinds.js";
import { lanePlot } from "./lane-plot.js";
import { chooseLane, selection } from "./selection.js";
import { session } from "./session.js";
import { editLane, removeLane } from "./trials.js";

export function laneRows() {
  const element = h("div.lanes");
  /** Rows outlast changes, so that a canvas is not made anew at each move of a slider. */
  const rows = new Map();

  function show() {
    const lanes = session.replay?.lanes ?? [];
    for (const [id, row] of rows) {
      if (lanes.some((lane) => lane.id === id)) continue;
      row.element.remove();
      rows.delete(id);
    }
    lanes.forEach((lane, index) => {
      const isNew = !rows.has(lane.id);
      if (isNew) rows.set(lane.id, laneRow(lane.id));
      const row = rows.get(lane.id);
      if (element.children[index] !== row.element) element.insertBefore(row.element, element.children[index] ?? null);
      row.show(lane, index);
      // It may have come behind the controls, where those stay in the window. Elsewhere they would scroll away.
      if (isNew && index && getComputedStyle(row.element).scrollMarginBottom !== "0px")
        row.element.scrollIntoView({ block: "nearest" });
    });
  }

  onAny(["replay", "replay-selection"], show);
  show();
  return {
    element,
    redraw: () => rows.forEach(({ plot }) => plot.redraw()),
    laneOf: (surface) => session.replay.lanes.find(({ id }) => rows.get(id).plot.element === surface),
  };
}

function laneRow(id) {
  const plot = lanePlot(id);
  const [letter, name, tallies] = [h("span.letter"), h("bdi.name"), h("span.tallies")];
  let shown = null;
  const choose = h("button.quiet.lane-name", { onclick, title: "List this lane's findings" }, letter, name);
  const remove = iconButton("close", "Remove this lane", () => removeLane(shown).catch(notifyError));

  function onclick() {
    chooseLane(shown);
    if (!shown.is_original) editLane(shown);
  }

  function show(lane, index) {
    choose.ariaPressed = lane.id === selection.lane?.id;
    if (lane === shown) return;
    shown = lane;
    setText(letter, laneLetter(index));
    setText(name, lane.name);
    fill(tallies, talliesOf(lane, index));
    remove.hidden = lane.is_original;
  }
  return { element: h("div.lane", {}, h("div.lane-head", {}, choose, tallies, remove), plot.element), plot, show };
}

function talliesOf({ tally, findings, differences }, index) {
  const badge = (tone, text) => h(tone ? `span.badge.${tone}` : "span.badge", {}, text);
  const gained = differences.filter(({ change }) => change === "gained").length;
  const changes =
    index > 0 &&
    badge(null, differences.length ? `${gained} gained, ${differences.length - gained} lost` : "Same as A");
  if (!tally)
    return [changes, badge("good", counted(findings.filter(({ kind }) => kind === "detection").length, "detection"))];
  return [
    changes,
    badge("good", `${tally.caught} of ${tally.said} caught`),
    badge(tally.missed && "bad", `${tally.missed} missed`),
    badge(tally.false_alarms && "engine", counted(tally.false_alarms, "false alarm")),
  ];
}
