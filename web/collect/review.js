// A long take that has been recorded, until it is kept or discarded.
import { playAudio } from "../audio/player.js";
import { h, setText } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { icon } from "../core/icons.js";
import { cutEditor } from "./cut-editor.js";
import { counted, labelName } from "./samples.js";
import { clock, cutAudio, dropTake, keepTake } from "./takes.js";

const ADVICE = "Drag a cut to move it, or double-click to add one. Delete leaves the chosen cut out, and no other.";

/** `onEnd` gets the stored samples, or null for a take that was discarded. */
export function takeReview(take, envelope, claim, onEnd) {
  const { label } = take;
  const { review } = claim;
  const keep = h("button.primary", { onclick: store }, `Keep as ${labelName(label ?? "").toLowerCase()}`);
  const [speaker, problem] = [h("bdi"), h("p.callout", { role: "alert", hidden: true })];
  claim.onProblem = showProblem;

  function onChange(wanted, cuts) {
    if (!label) setText(keep, `Keep ${counted(wanted.length, "clip")}`);
    keep.disabled = !label && !wanted.length;
    claim.save({ cuts });
  }

  function showProblem(text) {
    problem.hidden = !text;
    setText(problem, text && sentence(text));
  }

  async function store() {
    if (element.inert) return;
    const what = label ? { label } : { cuts: editor.wanted(), board_features: review.board_features };
    const keeping = { speaker: review.speaker, ...what };
    element.inert = true;
    await claim.end(() => keepTake(take, keeping)).then(onEnd, (error) => showProblem(error.message));
    element.inert = false;
  }

  const options = { words: review.words, saved: review.cuts, onChange, fixed: Boolean(label) };
  const editor = cutEditor(label ? { ...take, cuts: [] } : take, envelope, options);
  const playAll = () => playAudio(cutAudio(take, 0, take.seconds), play);
  const play = h("button", { onclick: playAll }, icon("play"), "Play all");
  const discard = () => claim.end(() => dropTake(take)).then(() => onEnd(null));
  const discardButton = h("button", { onclick: discard }, "Discard");
  const element = h(
    "div.stack",
    {},
    editor.element,
    !label && h("p.hint", {}, ADVICE),
    take.warnings.map((warning) => h("p.callout", {}, icon("warning"), sentence(warning))),
    problem,
    h("div.row", {}, play, !label && editor.buttons, h("div.row.push", {}, discardButton, keep)),
  );
  const title = h("h2", {}, `Take of ${clock(take.seconds)} by `, speaker);
  const showSpeaker = () => setText(speaker, review.speaker);
  showSpeaker();
  return {
    parts: [h("header", {}, title, h("span.badge.warn", {}, "Not saved yet")), element],
    keys: editor.keys,
    // Not from someone who is typing the speaker, whose next space would press it.
    focus: () => document.activeElement.matches("input:enabled") || keep.focus({ preventScroll: true }),
    showSpeaker,
  };
}
