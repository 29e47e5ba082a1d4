// The room's level, how far the last utterance stood above it, and whether that is enough for the model.
import { onAny } from "../core/bus.js";
import { card, fill, h, setText, whenChanged } from "../core/dom.js";
import { decibels } from "../core/format.js";
import { icon } from "../core/icons.js";
import { state } from "../core/state.js";

const ADVICE_SECONDS = 20;
// Over digital silence any margin can be had, and its size says nothing.
const WIDEST_MARGIN_DB = 50;
// For a model that was not measured in rooms.
const DOUBTFUL_MARGIN_DB = 15;
const REMEDY = "Halve your distance to the microphone, for 6 dB, or turn it from the noise. More gain does not help.";

export function roomPanel() {
  const [level, margin, needed] = [h("dd"), h("dd"), h("dd")];
  const figure = (name, title, value) => h("div", { title }, h("dt", {}, name), value);
  const advice = h("div.warnings", { role: "status" });
  const advise = whenChanged((text) => fill(advice, text ? h("p.callout", {}, icon("warning"), text) : null));

  function show() {
    const room = state.meter?.room;
    const measured = state.status?.model.rooms;
    const stood = room?.margin_db ?? null;
    const least = measured?.least_margin_db ?? null;
    const text = stood !== null && room.margin_age < ADVICE_SECONDS ? adviceFor(Math.round(stood), measured) : "";
    setText(level, room ? decibels(room.level_db, "dBFS") : "–");
    setText(margin, stood === null ? "–" : `${stood > WIDEST_MARGIN_DB ? ">" : ""}${capped(stood)}`);
    setText(needed, least === null ? "–" : decibels(least));
    margin.classList.toggle("bad", Boolean(text && measured));
    advise(text);
  }
  onAny(["meter", "stream", "status", "connection"], show);
  show();

  const figures = h(
    "dl.figures",
    {},
    figure("Background", "The room's level from 100 to 4,000 Hz, after the gain", level),
    figure("Last word", "How far the last short utterance stood above the room. One under 5 dB is not noticed.", margin),
    figure("Needs", "What this model needs over a crowd, as 'kwscope calibrate --rooms' measures it", needed),
  );
  return card("room", "Room", null, figures, advice);
}

const capped = (margin) => decibels(Math.min(margin, WIDEST_MARGIN_DB));

function adviceFor(margin, measured) {
  const stood = `That stood ${margin} dB above the room`;
  if (!measured) {
    const unknown = "which may be too little: 'kwscope calibrate --rooms' measures what this model needs.";
    return margin < DOUBTFUL_MARGIN_DB ? `${stood}, ${unknown} ${REMEDY}` : "";
  }
  const least = measured.least_margin_db;
  if (margin >= (least ?? measured.caught_in_crowd.at(-1)[0])) return "";
  const verdict = least === null ? "this model hears poorly in any crowd" : "too little for this model if people talk";
  return `${stood}: ${verdict}. ${REMEDY}`;
}
