import { fill, h } from "../core/dom.js";

const ROW_PIXELS = 32;
const SPARE_ROWS = 6;
let lists = 0;

/** A list of any length, of which only the rows in view exist. `row(item)` gives a row's content. */
export function longList(label, { row, pick, empty }) {
  const prefix = `long-list-${++lists}`;
  const rows = h("ol", { role: "presentation" });
  const box = h(
    "div.long-list",
    { role: "listbox", tabindex: 0, "aria-label": label, onscroll: render, onkeydown },
    rows,
  );
  const nothing = h("p.hint", {}, empty);
  let [items, current] = [[], -1];
  /** Index -> row. One that stays in view is kept, or a press on it would never become a click. */
  let made = new Map();

  function makeRow(index) {
    const place = { id: `${prefix}-${index}`, "aria-posinset": index + 1, "aria-setsize": items.length };
    const element = h("li", { role: "option", ...place, onclick: () => choose(index) }, row(items[index]));
    Object.assign(element.style, { top: `${index * ROW_PIXELS}px`, height: `${ROW_PIXELS}px` });
    return element;
  }

  function render() {
    const first = Math.max(0, Math.floor(box.scrollTop / ROW_PIXELS) - SPARE_ROWS);
    const end = Math.min(items.length, Math.ceil((box.scrollTop + box.clientHeight) / ROW_PIXELS) + SPARE_ROWS);
    const indices = Array.from({ length: Math.max(0, end - first) }, (_, offset) => first + offset);
    const isSame = indices.length === rows.children.length && indices.every((index) => made.has(index));
    made = new Map(indices.map((index) => [index, made.get(index) ?? makeRow(index)]));
    if (!isSame) fill(rows, [...made.values()]);
    for (const [index, element] of made) element.setAttribute("aria-selected", index === current);
    box.setAttribute("aria-activedescendant", made.get(current)?.id ?? "");
  }

  function choose(index) {
    const item = items[index];
    pick(item);
    mark(item);
  }

  function onkeydown(event) {
    const next = { ArrowUp: current - 1, ArrowDown: current + 1, Home: 0, End: items.length - 1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    event.stopPropagation();
    choose(Math.max(0, Math.min(items.length - 1, next)));
  }

  function revealCurrent() {
    const place = current * ROW_PIXELS;
    if (current >= 0) box.scrollTop = Math.max(place + ROW_PIXELS - box.clientHeight, Math.min(box.scrollTop, place));
    render();
  }

  function mark(item) {
    const before = current;
    current = items.indexOf(item);
    if (current !== before) revealCurrent();
  }

  function show(newItems) {
    if (newItems === items) return;
    [items, current, made] = [newItems, -1, new Map()];
    rows.style.height = `${items.length * ROW_PIXELS}px`;
    box.hidden = !items.length;
    nothing.hidden = !box.hidden;
    render();
  }

  new ResizeObserver(revealCurrent).observe(box);
  return { element: h("div.list-frame", {}, box, nothing), show, mark };
}
