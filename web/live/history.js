import { playAudio } from "../audio/player.js";
import { keepButton } from "../collect/keep.js";
import { request } from "../core/api.js";
import { on } from "../core/bus.js";
import { card, fill, h } from "../core/dom.js";
import { percent, timeOfDay } from "../core/format.js";
import { icon } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { addShortcut } from "../core/shortcuts.js";
import { HISTORY_LENGTH, state } from "../core/state.js";
import { originBadges } from "./origin.js";

export function historyPanel() {
  const list = h("ol", { onkeydown: moveFocus, onfocusin: ({ target }) => makeTabStop(target) });
  const forget = () => request("DELETE", "/api/detections").catch(notifyError);
  const clear = h("button.quiet", { onclick: forget, "aria-label": "Clear the history" }, "Clear");
  const newest = () => list.querySelector("button");

  // The list is one stop for Tab, however long it is; the arrow keys move within it.
  function makeTabStop(button) {
    list.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
    button?.setAttribute("tabindex", 0);
  }

  function afterChange() {
    clear.disabled = !list.children.length;
    if (!list.contains(document.activeElement)) makeTabStop(newest());
  }

  function showAll() {
    fill(list, state.detections.map(entry).reverse());
    afterChange();
  }

  on("history", showAll);
  on("detection", (detection) => {
    list.prepend(entry(detection));
    list.children[HISTORY_LENGTH]?.remove();
    afterChange();
  });
  on("peak", ({ id, peak }) => list.querySelector(`[data-id="${id}"] .peak`)?.replaceChildren(percent(peak)));
  showAll();
  addShortcut({ keys: ["R"], description: "Replay the last keyword", run: () => newest()?.click(), page: "live" });
  addShortcut({
    keys: ["H"],
    description: "Go to the history (↑ ↓, Enter plays)",
    run: () => newest()?.focus(),
    page: "live",
  });

  return card(
    "history",
    "History",
    [keepButton(), clear],
    list,
    h("p.hint.empty", {}, "Keywords appear here. Click one to hear the audio that fired."),
  );
}

function entry(detection) {
  const { id, label, score, peak = score, clock, audio } = detection;
  const button = h(
    "button",
    { tabindex: -1, "aria-disabled": !audio && "true", onclick: () => audio && playAudio(audio, button) },
    icon("play"),
    h("span.visually-hidden", {}, audio ? "Play" : "No audio for"),
    h("bdi.name", { title: label }, label),
    originBadges(detection),
    h("span.value.peak", { title: "Its highest score" }, percent(peak)),
    h("time.value", {}, timeOfDay(clock)),
  );
  return h("li", { "data-id": id }, button);
}

function moveFocus(event) {
  const item = event.target.closest("li");
  if (!item) return;
  const { firstChild: Home, lastChild: End } = item.parentNode;
  const next = { ArrowUp: item.previousSibling, ArrowDown: item.nextSibling, Home, End }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  next?.firstChild.focus();
}
