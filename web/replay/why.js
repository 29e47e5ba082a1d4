// The selection: what happened there and why, and what can be done with it.
import { on } from "../core/bus.js";
import { card, fill, h, setText, whenChanged } from "../core/dom.js";
import { percent, sentence } from "../core/format.js";
import { keyButton } from "./keys.js";
import { CAUSES, clockTime, KINDS, kindSymbol, peakPercent } from "./kinds.js";
import { askForLabel, keepAsSample, removeMark } from "./marking.js";
import { remediesList } from "./remedies.js";
import { selection } from "./selection.js";

export function whyCard() {
  const [body, when] = [h("div.stack"), h("span.value")];
  const mark = keyButton({
    picture: "tag",
    text: "Mark",
    keys: ["M"],
    description: "Mark what was said, or relabel the mark",
    run: askForLabel,
  });
  const keep = keyButton({
    picture: "model",
    text: "Keep as sample",
    keys: ["A"],
    description: "Keep the mark as a sample for Adapt",
    run: keepAsSample,
  });
  const remove = keyButton({
    picture: "trash",
    keys: ["Delete", "Backspace"],
    description: "Remove the mark",
    run: removeMark,
  });
  const actions = h("div.row", {}, mark, keep, remove);

  const describe = whenChanged((stretch, finding, marked) => {
    setText(when, stretch ? `${clockTime(stretch.start)} to ${clockTime(stretch.stop)}` : "");
    fill(body, finding ? ofFinding(finding, marked) : ofStretch(stretch, marked));
    actions.hidden = !stretch;
    setText(mark.lastChild, marked ? "Relabel" : "Mark");
    keep.hidden = remove.hidden = !marked;
  });
  const show = () => describe(selection.stretch, selection.finding, selection.mark);
  on("replay-selection", show);
  show();
  return card("why", "Why", when, body, remediesList(), actions);
}

const quoted = (label) => ["“", h("bdi", {}, label), "”"];

function ofFinding(finding, mark) {
  const { kind, label, peak, threshold, cause, reason } = finding;
  const title = label === null ? "Speech with no score" : [`${KINDS[kind].name} `, quoted(label)];
  const fired = kind === "false_alarm" ? "It fired, and that word is not marked here." : "It fired.";
  return [
    h(
      "h3",
      {},
      kindSymbol(kind),
      h("span", {}, title),
      cause && h(`span.badge.${KINDS[kind].tone}`, {}, CAUSES[cause]),
    ),
    peak !== null && threshold !== null && gauge(finding),
    h("p.reason", {}, reason ? sentence(reason) : fired),
    mark && mark.label !== label && h("p.hint", {}, "Marked as ", quoted(mark.label), "."),
  ];
}

function gauge(finding) {
  const [bar, line] = [h("div.bar"), h("div.target")];
  bar.style.transform = `scaleX(${finding.peak})`;
  line.style.left = percent(finding.threshold);
  const figures = `Peak ${peakPercent(finding)}, threshold ${percent(finding.threshold)}`;
  return h("div.reach", {}, h("div.gauge", {}, h("div.track", {}, bar), line), h("span.value", {}, figures));
}

function ofStretch(stretch, mark) {
  if (!stretch)
    return h(
      "p.hint",
      {},
      "Pick a finding in the list or on the timeline. N goes to the next miss, and Space plays it.",
    );
  if (!mark)
    return [h("h3", {}, "A stretch"), h("p.hint", {}, "Mark what was said here, and learn why it did not fire.")];
  return [h("h3", {}, h("span", {}, "Mark ", quoted(mark.label))), h("p.hint", {}, "This lane has no finding here.")];
}
