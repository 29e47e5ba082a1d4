// What the user has picked: a lane, and in it a finding, a mark or a bare stretch. The bus hears "replay-selection".
import { emit, on } from "../core/bus.js";
import { announce } from "../core/notices.js";
import { clockTime, endOf, isMissed, KINDS } from "./kinds.js";
import { session } from "./session.js";
import { reveal, showWhole, view, wholeSpan } from "./view.js";

export const selection = {
  /** The lane whose findings are listed. */
  lane: null,
  /** `{ start, stop }`, or null. */
  stretch: null,
  /** The finding and the mark at that stretch, where there are any. */
  finding: null,
  mark: null,
};
/** `{ type, item }`. Every change replaces the replay's objects, so the item is looked for afresh. */
let picked = null;

/** Of `items` that share at least half of the shorter stretch with `target`, the one most like it. */
function bestMatch(items, target) {
  let [best, most] = [null, 0];
  for (const item of items) {
    if (item === target) return item;
    const shared = Math.min(item.stop, target.stop) - Math.max(item.start, target.start);
    const lengths = [item, target].map(({ start, stop }) => stop - start);
    if (shared < Math.min(...lengths) / 2) continue;
    const likeness = (item.label === target.label ? 2 : 1) + shared / (Math.max(...lengths) || 1);
    if (likeness > most) [best, most] = [item, likeness];
  }
  return best;
}

export const markAt = (stretch) => bestMatch(session.replay.marks, stretch);

function resolve(laneId = selection.lane?.id) {
  const lanes = session.replay?.lanes ?? [];
  const lane = lanes.find(({ id }) => id === laneId) ?? lanes[0] ?? null;
  const isMatched = picked && picked.type !== "stretch";
  const finding = isMatched ? bestMatch(lane.findings, picked.item) : null;
  const mark = isMatched ? markAt(picked.item) : null;
  const { start, stop } = { finding, mark }[picked?.type] ?? picked?.item ?? {};
  Object.assign(selection, { lane, finding, mark, stretch: picked && { start, stop } });
  emit("replay-selection");
}

/** `type` is "finding", "mark" or "stretch". */
export function select(type, item, lane = selection.lane) {
  picked = item && { type, item };
  resolve(lane.id);
}

export function goTo(type, item, lane = selection.lane) {
  select(type, item, lane);
  reveal({ start: item.start, stop: endOf(item) });
}

export const chooseLane = ({ id }) => resolve(id);

/** Go to the next finding that is `wanted`, or with a `direction` of -1 to the one before. The ends join up. */
export function step(direction, wanted = () => true) {
  const { lane, finding, stretch } = selection;
  const ordered = direction > 0 ? lane.findings : lane.findings.toReversed();
  const from = stretch?.start ?? view.start + (direction > 0 ? 0 : view.span);
  const place = ordered.indexOf(finding);
  const isAhead = (other, index) => (finding ? index > place : direction * (other.time - from) >= 0);
  const next = ordered.find((other, index) => isAhead(other, index) && wanted(other)) ?? ordered.find(wanted);
  if (!next) return false;
  goTo("finding", next);
  announce(`${KINDS[next.kind].name} ${next.label ?? ""} at ${clockTime(next.time)}. ${next.reason}`);
  return true;
}

// A recording opens at its last miss, which is most likely what the user came for.
on("replay", (isOther) => {
  if (!isOther) return resolve();
  picked = null;
  resolve(null);
  if (!session.replay) return;
  showWhole();
  const { findings } = selection.lane;
  const last = findings.findLast((finding) => isMissed(finding) && finding.label) ?? findings.findLast(isMissed);
  if (last) goTo("finding", last);
  else reveal({ start: wholeSpan(), stop: wholeSpan() });
});
