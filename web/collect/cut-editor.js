// A take's cuts: each can be heard, moved, labelled or left out.
import { playAudio } from "../audio/player.js";
import { fill, h, setText, whenChanged } from "../core/dom.js";
import { icon, iconButton } from "../core/icons.js";
import { cutList } from "./cuts.js";
import { labelInput } from "./fields.js";
import { takePicture } from "./take-picture.js";
import { cutAudio, heardAt } from "./takes.js";

const STEP_SECONDS = 0.02;
// The model is asked once a cut has come to rest.
const REST_MS = 150;

/**
 * Cuts start with `words` in turn, or as they were `saved`. One without a label takes the model's suggestion.
 * `wanted()` gives them as the server keeps them, and `onChange` gets that and what to save. With `single`, there is
 * one cut, and it needs a label; with `fixed`, none can be added.
 */
export function cutEditor(take, envelope, { words = [], saved, single = false, fixed = false, onChange = () => {} }) {
  const edits = cutList(take, words, saved);
  const { cuts } = edits;
  const rows = new Map();
  /** By a cut's start. */
  const heard = new Map(take.cuts.map((cut) => [cut.start, cut.heard]));
  const list = h("ol.cuts", { "aria-label": "Cuts" });
  const nameOf = (cut) => cut.label || (single ? "" : (cut.suggested ?? ""));
  let [current, resting] = [null, 0];
  const picture = takePicture(take, envelope, cuts, { current: () => current, nameOf, choose, move, add });
  const backButton = h("button", { type: "button", onclick: bringBack, title: "U" }, icon("undo"), "Bring back");

  function choose(cut, scrolls = true) {
    current = cut;
    for (const [other, { row }] of rows) row.classList.toggle("current", other === cut);
    if (!cut) return;
    const { row } = rows.get(cut);
    if (scrolls && list.isConnected) list.scrollTop = row.offsetTop - (list.clientHeight - row.clientHeight) / 2;
    picture.reveal(cut);
  }

  function focus(cut) {
    choose(cut ?? null);
    rows.get(cut)?.time.focus();
  }

  function move(cut, start) {
    edits.move(cut, start);
    picture.reveal(cut);
    refresh();
  }

  function makeRow(cut) {
    const oninput = () => {
      edits.type(cut, label.value.trim());
      refresh();
    };
    const needed = single && { required: true, pattern: ".*\\S.*", autofocus: true };
    const label = labelInput({ "aria-label": "Label", oninput, ...needed });
    const play = iconButton("play", "Play the cut", () =>
      playAudio(cutAudio(take, cut.start, take.clip_seconds), play),
    );
    const onkeydown = (event) => {
      const step = { ArrowLeft: -STEP_SECONDS, ArrowRight: STEP_SECONDS }[event.key];
      if (step) move(cut, cut.start + step * (event.shiftKey ? 10 : 1));
    };
    const time = h("button.quiet.value", { title: "← and → move the cut; with Shift, faster", onkeydown });
    // Enter gives the keys back to the cuts. With `single` it submits the form around them.
    label.onkeydown = ({ key, isComposing }) => {
      if (key === "Enter" && !isComposing && !single) time.focus();
    };
    const leave = !single && iconButton("close", "Leave the cut out", () => leaveOut(cut));
    const note = h("span.note");
    // Scrolling the list would move a button from under the pointer.
    const [onfocusin, onpointerdown] = [() => choose(cut, !row.matches(":hover")), () => choose(cut, false)];
    const row = h("li", { onfocusin, onpointerdown }, play, time, label, note, leave);
    for (const button of row.querySelectorAll("button")) button.type = "button";
    const showNote = whenChanged((isLost, other, due) =>
      fill(
        note,
        isLost && h("span.badge.bad", {}, single ? "Lost audio" : "Lost audio: left out"),
        !isLost && other && h("span.badge", {}, `Model hears “${other}”`),
        due && h("button.quiet", { onclick: () => dealFrom(cut) }, `Go on with “${due}” from here`),
      ),
    );
    return { row, play, time, label, showNote };
  }

  function add(start) {
    if (single) move(cuts[0], start);
    else if (!fixed) rearrange(edits.add(start));
  }

  function leaveOut(cut) {
    const index = cuts.indexOf(cut);
    edits.leaveOut(cut);
    rearrange(cuts[index] ?? cuts.at(-1));
  }

  function bringBack() {
    if (edits.canBringBack()) rearrange(edits.bringBack());
  }

  function dealFrom(cut) {
    edits.dealFrom(cut);
    refresh();
    focus(cut);
  }

  function rearrange(focused) {
    for (const cut of cuts) if (!rows.has(cut)) rows.set(cut, makeRow(cut));
    fill(
      list,
      cuts.map((cut) => rows.get(cut).row),
    );
    refresh();
    focus(focused);
  }

  function refresh() {
    for (const cut of cuts) {
      if (heard.get(cut.start)) edits.suggest(cut, heard.get(cut.start));
      showRow(cut);
    }
    backButton.hidden = !edits.canBringBack();
    clearTimeout(resting);
    resting = setTimeout(askModel, REST_MS);
    picture.redraw();
    onChange(wanted(), cuts);
  }

  function showRow(cut) {
    const { time, label, showNote } = rows.get(cut);
    if (label.value.trim() !== cut.label) label.value = cut.label;
    label.placeholder = single ? "What was really said" : `${cut.suggested ?? "Ask the model"} (model-labelled)`;
    setText(time, `${cut.start.toFixed(2)} s`);
    const opinion = heard.get(cut.start);
    const agrees = opinion?.toLowerCase() === nameOf(cut).toLowerCase();
    showNote(edits.hasGap(cut), !agrees && opinion, edits.wordDue(cut));
  }

  async function askModel() {
    const start = cuts.find((cut) => !heard.has(cut.start))?.start;
    if (start === undefined || !list.isConnected || list.closest("[inert]")) return;
    // Without an answer the cut stays "Ask the model", which the server does when it is kept.
    heard.set(start, await heardAt(take, start).catch(() => null));
    refresh();
  }

  function wanted() {
    const sound = cuts.filter((cut) => single || !edits.hasGap(cut));
    return sound.map((cut) => ({
      start: cut.start,
      label: nameOf(cut) || null,
      labelled_by: cut.label ? "person" : "model",
    }));
  }

  rearrange(cuts[0]);
  const addAfter = () => add(current ? current.start + take.clip_seconds : 0);
  const step = (by) => focus(cuts[cuts.indexOf(current) + by] ?? current);
  const leaveCurrentOut = () => current && leaveOut(current);
  return {
    element: h("div.stack", {}, picture.element, list),
    buttons: [h("button", { type: "button", onclick: addAfter }, icon("plus"), "Add a cut"), backButton],
    wanted,
    setLabel(label) {
      edits.type(current, label);
      refresh();
    },
    /** What the sample list's keys do to the cuts. */
    keys: {
      J: () => step(1),
      K: () => step(-1),
      H: () => rows.get(current)?.play.click(),
      L: () => rows.get(current)?.label.select(),
      U: bringBack,
      Delete: leaveCurrentOut,
      Backspace: leaveCurrentOut,
    },
  };
}
