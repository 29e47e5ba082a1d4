import { emit, on, onAny } from "../core/bus.js";
import { h } from "../core/dom.js";
import { state } from "../core/state.js";
import { countsPanel, datasetWarnings } from "./counts.js";
import { datasetPanel } from "./dataset.js";
import { detailPanel } from "./detail.js";
import { listPanel } from "./list.js";
import { microphonePanel, recordPanel } from "./record.js";
import { singlePress } from "./single-press.js";
import { recordingStage } from "./stage.js";

function create() {
  const stage = recordingStage();
  // Files may have been moved by hand, or by a command, while the user was elsewhere.
  const reload = () => state.online && emit("samples");
  onAny(["page", "connection"], reload);
  on("take", ({ fate }) => fate === "kept" && reload());
  addEventListener("focus", reload);
  const page = h(
    "div.collect",
    {},
    h("div.column.prepare", {}, microphonePanel(), recordPanel(stage), datasetPanel()),
    h("div.column.work", {}, stage.element, listPanel(), datasetWarnings()),
    h("div.column.inspect", {}, detailPanel(), countsPanel()),
  );
  return singlePress(page);
}

export const collectPage = { path: "collect", title: "Collect", create };
