// Where the samples lie, and how they come in and go out.
import { request } from "../core/api.js";
import { emit, on } from "../core/bus.js";
import { card, h, setText } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { icon } from "../core/icons.js";
import { notify, notifyError } from "../core/notices.js";
import { describeFilter, filter } from "./filter.js";
import { importZip } from "./importing.js";
import { counted } from "./samples.js";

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
  const picker = h("input", { type: "file", accept: ".zip", hidden: true, onchange: importPicked });
  const exportButton = h("button", { onclick: () => exportZip().catch(notifyError) }, icon("download"), "Export");
  const scope = h("p.hint", { role: "status" });

  function showScope() {
    [exportButton.disabled, goodOnly.disabled] = [Boolean(filter.missing), Boolean(filter.flag)];
    if (filter.flag) goodOnly.checked = false;
    const chosen = describeFilter() && `Export takes only the list: ${describeFilter()}.`;
    setText(scope, filter.missing ? "Missing files cannot be exported." : chosen);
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

  function importPicked() {
    const [file] = picker.files;
    picker.value = "";
    if (file) importZip(file);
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
    scope,
    h(
      "div.row.halves",
      {},
      h("button", { onclick: () => picker.click(), title: "A zip of clips" }, icon("upload"), "Import"),
      exportButton,
    ),
    picker,
  );
}
