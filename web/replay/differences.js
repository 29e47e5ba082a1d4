// Where every other lane's detections differ from the first lane's.
import { on } from "../core/bus.js";
import { card, h } from "../core/dom.js";
import { percent } from "../core/format.js";
import { clockTime, isMissed, laneLetter } from "./kinds.js";
import { longList } from "./long-list.js";
import { chooseLane, goTo, selection } from "./selection.js";
import { session } from "./session.js";

const SAME_SECONDS = 0.002;

const isAt = (finding, { label, time }) => finding.label === label && Math.abs(finding.time - time) < SAME_SECONDS;

export function differencesCard() {
  const list = longList("Differences", { row, pick, empty: "What another lane gains or loses is listed here." });
  let differences = [];

  function row({ lane, change, label, time, peak }) {
    return [
      h("span.letter", {}, laneLetter(session.replay.lanes.indexOf(lane))),
      h(change === "gained" ? "span.badge.good" : "span.badge.bad", {}, change),
      h("bdi.name", { title: label }, label),
      h("span.value.spare", {}, percent(peak)),
      h("time.value", {}, clockTime(time)),
    ];
  }

  /** A lost detection is shown in the lane that lost it, which says why, if that has a finding there. */
  function pick(difference) {
    const { lane, change } = difference;
    const owner = change === "gained" ? lane : session.replay.lanes[0];
    const fired = owner.findings.find((finding) => !isMissed(finding) && isAt(finding, difference));
    goTo("finding", fired, lane);
    if (!selection.finding) chooseLane(owner);
  }

  function show() {
    differences =
      session.replay?.lanes.flatMap((lane) => lane.differences.map((change) => ({ ...change, lane }))) ?? [];
    list.show(differences);
  }

  on("replay", show);
  on("replay-selection", () => {
    const here = selection.finding ? differences.filter((difference) => isAt(selection.finding, difference)) : [];
    list.mark(here.find(({ lane }) => lane === selection.lane) ?? here[0]);
  });
  show();
  return card("lane-differences", "Differences from A", null, list.element);
}
