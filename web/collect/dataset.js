// Where the samples lie, and how they come in and go out.
import { request } from "../core/api.js";
import { emit, on } from "../core/bus.js";
import { card, h, setText } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { icon } from "../core/icons.js";
import { notify, notifyError } from "../core/notices.js";
import { describeFilter, filter } from "./filter.js";
import { counted } from "./samples.js";

const MOST_MEGABYTES = 64;
const FORMATS = {
  "speech-commands": "Speech Commands",
  "edge-impulse": "Edge Impulse",
  npz: "Features (.npz)",
  pulp: "kws-on-pulp training",
  odda: "ODDA on-device set",
};
const SPLITS = { "": "Split by speaker", clip: "Split by clip" };
const menu = (label, choices) =>
  h(
    "select",
    { "aria-label": label },
    Object.entries(choices).map(([value, name]) => h("option", { value }, name)),
  );

export function datasetPanel() {
  const [format, split, folder] = [menu("Export format", FORMATS), menu("Split", SPLITS), h("code.folder")];
  const goodOnly = h("input", { type: "checkbox" });
  const picker = h("input", {
    type: "file",
    accept: ".zip",
    hidden: true,
    onchange: () => importZip().catch(notifyError),
  });

  const exportButton = h("button", { onclick: () => exportZip().catch(notifyError) }, icon("download"), "Export");
  const scope = h("p.hint", { role: "status" });

  function showScope() {
    [exportButton.disabled, goodOnly.disabled] = [Boolean(filter.deleted), Boolean(filter.flag)];
    if (filter.flag) goodOnly.checked = false;
    const chosen = describeFilter() && `Export takes what the list shows: ${describeFilter()}.`;
    setText(scope, filter.deleted ? "The trash cannot be exported." : chosen);
  }

  async function exportZip() {
    const query = new URLSearchParams({ ...filter, format: format.value });
    if (split.value) query.set("split_by", split.value);
    if (goodOnly.checked) query.set("flag", "good");
    // A download cannot show why it was refused, so the plan is asked for first.
    const plan = await request("GET", `/api/samples/export/plan?${query}`);
    h("a", { href: `/api/samples/export?${query}`, download: "" }).click();
    notify([`Exporting ${counted(plan.samples)}.`, ...plan.warnings.map(sentence)].join(" "));
  }

  async function importZip() {
    const [file] = picker.files;
    picker.value = "";
    if (!file) return;
    if (file.size > MOST_MEGABYTES * 1e6)
      throw new Error(`“${file.name}” is over ${MOST_MEGABYTES} MB; use “kwscope samples import”`);
    notify(`Importing “${file.name}”…`, { key: "import" });
    const { imported, already_there: known, refused } = await request("POST", "/api/samples/import", file);
    notify(`Imported ${counted(imported)}${known ? `; ${known} were there already` : ""}.`, { key: "import" });
    if (refused.length) notify(`Left out ${counted(refused.length, "file")}. ${refused[0]}`, { kind: "error" });
    emit("samples");
  }

  const rescan = () => request("POST", "/api/samples/scan").then(() => emit("samples"), notifyError);
  on("filter", showScope);
  on("summary", (summary) => setText(folder, summary.folder));
  return card(
    "dataset",
    "Dataset",
    h("button.quiet", { onclick: rescan, title: "Read the folder again" }, "Rescan"),
    folder,
    format,
    h("div.pair", {}, split, h("label.tick", {}, goodOnly, "Good only")),
    h(
      "div.row.halves",
      {},
      h("button", { onclick: () => picker.click(), title: "A zip of clips" }, icon("upload"), "Import"),
      exportButton,
    ),
    scope,
    picker,
  );
}
