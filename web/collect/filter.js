// Which samples the list shows. A change emits "filter".
import { emit, on } from "../core/bus.js";
import { fill, h, whenChanged } from "../core/dom.js";
import { addShortcut } from "../core/shortcuts.js";
import { FLAG_NAMES, labelName } from "./samples.js";

/** As the query of GET /api/samples. */
export const filter = {};

const STATES = {
  "flag=good": "Good",
  "flag=flagged": "Flagged",
  ...Object.fromEntries(Object.entries(FLAG_NAMES).map(([flag, name]) => [`flag=${flag}`, name])),
  "labelled_by=model": "Model-labelled",
  "labelled_by=unknown": "Labeller not known",
  "deleted=true": "In the trash",
  "missing=true": "Missing files",
};
const GROUPS = { label: "labels", speaker: "speakers", device: "devices", split: "splits" };

export const valueName = (key, value) => (key === "label" ? labelName(value) : value || "Not known");

/** Empty without a filter. */
export function describeFilter() {
  const parts = Object.entries(filter).map(
    ([key, value]) => STATES[`${key}=${value}`]?.toLowerCase() ?? `${key} “${valueName(key, value)}”`,
  );
  return parts.join(", ");
}

/** Undefined takes the condition away. */
export function setFilter(changes) {
  Object.assign(filter, changes);
  for (const key of Object.keys(filter)) if (filter[key] === undefined) delete filter[key];
  emit("filter");
}

export function filterBar() {
  const menus = Object.entries(GROUPS).map(([key, group]) => {
    const menu = h("select", { "aria-label": `Filter by ${key}` });
    let values = [];
    menu.onchange = () => setFilter({ [key]: values[menu.selectedIndex - 1] });
    const offer = whenChanged((names) =>
      fill(
        menu,
        h("option", {}, `All ${group}`),
        names.map((name) => h("option", {}, valueName(key, name))),
      ),
    );
    function show(known = values) {
      values = [...new Set([...known, filter[key]])].filter((value) => value !== undefined);
      offer(values);
      menu.selectedIndex = values.indexOf(filter[key]) + 1;
    }
    on("summary", ({ counts }) => show(Object.keys(counts[group])));
    on("filter", () => show());
    show();
    return menu;
  });
  const options = Object.entries(STATES).map(([value, name]) => h("option", { value }, name));
  const quality = h(
    "select",
    { "aria-label": "Filter by quality" },
    h("option", { value: "" }, "Any quality"),
    options,
  );
  quality.onchange = () => {
    const wanted = Object.fromEntries(new URLSearchParams(quality.value));
    setFilter({ flag: undefined, labelled_by: undefined, deleted: undefined, missing: undefined, ...wanted });
  };
  addShortcut({ keys: ["F"], description: "Go to the filters", run: () => menus[0].focus(), page: "collect" });
  return h("div.filters", {}, menus, quality);
}
