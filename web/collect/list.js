// The list of samples: filters, a page of rows, and what can be done to those that are chosen.
import { playAudio } from "../audio/player.js";
import { request } from "../core/api.js";
import { emit, on } from "../core/bus.js";
import { card, fill, h, setText } from "../core/dom.js";
import { iconButton } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { currentPath } from "../core/router.js";
import { actionBar } from "./actions.js";
import { qualityBadges } from "./fields.js";
import { filter, filterBar } from "./filter.js";
import { addCollectKey } from "./keys.js";
import { audioOf, counted, labelName } from "./samples.js";

const PAGE_SIZE = 100;
const SCANNING_MS = 1500;

/** Emits "sample" with the one under the cursor. */
export function listPanel() {
  let [samples, total, offset, cursor, asked] = [[], 0, 0, 0, 0];
  const ticked = new Set();
  const list = h("ul.rows", {
    role: "listbox",
    "aria-multiselectable": "true",
    "aria-label": "Samples",
    tabindex: 0,
    onkeydown,
  });
  const [empty, range] = [h("p.hint.nothing"), h("span.value")];
  // The full warning stands below the list, which on a laptop is out of sight.
  const missing = h("span.badge.bad", { hidden: true });
  const [newer, older] = [iconButton("back", "Newer", () => turn(-1)), iconButton("next", "Older", () => turn(1))];
  for (const button of [newer, older]) button.dataset.repeats = "";
  const chosen = () => (ticked.size ? samples.filter(({ id }) => ticked.has(id)) : samples.slice(cursor, cursor + 1));
  const actions = actionBar({ chosen, total: () => total, clear: () => ticked.clear() });

  async function load() {
    const mine = ++asked;
    const query = new URLSearchParams({ ...filter, limit: PAGE_SIZE, offset });
    const page = await request("GET", `/api/samples?${query}`).catch(notifyError);
    if (!page || mine !== asked) return;
    if (offset && !page.samples.length) return turn(-1);
    if (page.scanning) setTimeout(() => mine === asked && emit("samples"), SCANNING_MS);
    const place = page.samples.findIndex(({ id }) => id === samples[cursor]?.id);
    // At the top the cursor follows the newest, as one records.
    if (place >= 0 && (cursor || document.activeElement === list)) cursor = place;
    ({ samples, total } = page);
    for (const id of ticked) if (!samples.some((sample) => sample.id === id)) ticked.delete(id);
    fill(list, samples.map(row));
    const none = Object.keys(filter).length
      ? "No sample fits the filter."
      : "Samples appear here as you record or import them.";
    setText(empty, page.scanning ? "Reading the folder…" : total ? "" : none);
    setText(range, total ? `${offset + 1}–${offset + samples.length} of ${total.toLocaleString("en")}` : "");
    [newer.disabled, older.disabled] = [offset === 0, offset + PAGE_SIZE >= total];
    newer.hidden = older.hidden = total <= PAGE_SIZE;
    list.hidden = !total;
    point(cursor, false);
  }

  function row(sample, index) {
    const onclick = (event) => {
      if (event.shiftKey)
        samples.slice(Math.min(cursor, index), Math.max(cursor, index) + 1).forEach(({ id }) => ticked.add(id));
      point(index);
      if (event.target.matches(".box")) tick();
      else if (!event.shiftKey) play();
    };
    return h(
      "li",
      { role: "option", id: `sample-${sample.id}`, onclick },
      h("span.box"),
      h("bdi.name.label", { title: sample.label }, labelName(sample.label)),
      h("bdi.name.speaker", {}, sample.speaker),
      h("span.row", {}, qualityBadges(sample)),
      h("span.value", {}, `${sample.seconds.toFixed(1)} s`),
    );
  }

  function point(index, reveal = true) {
    cursor = Math.max(0, Math.min(index, samples.length - 1));
    [...list.children].forEach((item, at) => {
      item.classList.toggle("current", at === cursor);
      item.setAttribute("aria-selected", ticked.has(samples[at].id));
    });
    list.setAttribute("aria-activedescendant", list.children[cursor]?.id ?? "");
    if (reveal) list.children[cursor]?.scrollIntoView({ block: "nearest" });
    actions.refresh(ticked.size);
    emit("sample", samples[cursor] ?? null);
  }

  function step(by) {
    list.focus({ preventScroll: true });
    const isPast = by > 0 ? cursor === samples.length - 1 && !older.disabled : cursor === 0 && offset > 0;
    if (isPast) turn(Math.sign(by));
    else point(cursor + by);
  }

  function turn(direction) {
    offset = Math.max(0, offset + direction * PAGE_SIZE);
    cursor = direction > 0 ? 0 : PAGE_SIZE - 1;
    samples = [];
    load().then(() => point(cursor));
  }

  function play() {
    if (samples[cursor]?.missing === false) playAudio(audioOf(samples[cursor]), list.children[cursor]);
  }

  function tick() {
    if (samples[cursor] && !ticked.delete(samples[cursor].id)) ticked.add(samples[cursor].id);
    point(cursor);
  }

  function tickAll() {
    if (ticked.size === samples.length) ticked.clear();
    else samples.forEach(({ id }) => ticked.add(id));
    point(cursor, false);
  }

  function onkeydown(event) {
    const by = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: PAGE_SIZE, Home: -PAGE_SIZE }[event.key];
    if (by) step(by);
    else if ([" ", "Enter"].includes(event.key)) play();
    else return;
    event.preventDefault();
  }

  for (const [key, description, run, repeats] of [
    ["J", "Next sample (or ↓ in the list)", () => step(1), true],
    ["K", "Previous sample (or ↑)", () => step(-1), true],
    ["H", "Hear it (or Space in the list)", play],
    ["X", "Select it", tick],
    ["A", "Select the whole page, or none", tickAll],
  ])
    addCollectKey({ keys: [key], description, run, repeats });

  on("filter", () => {
    [offset, cursor] = [0, 0];
    load();
  });
  on("samples", () => currentPath() === "collect" && load());
  on("summary", ({ counts }) => {
    missing.hidden = !counts.missing;
    setText(missing, counts.missing ? `${counted(counts.missing, "file")} missing` : "");
  });
  return card("samples", "Samples", [missing, range, newer, older], filterBar(), actions.element, list, empty);
}
