import { adaptationPanel } from "../board/adaptation.js";
import { comparisonPanel } from "../board/comparison.js";
import { consolePanel } from "../board/console.js";
import { boardPanel } from "../board/panel.js";
import { h } from "../core/dom.js";
import { teachPanel } from "../teach/panel.js";
import { prompterPanel } from "../teach/prompter.js";
import { historyPanel } from "./history.js";
import { keywordPanel } from "./keyword.js";
import { levelPanel } from "./level.js";
import { modelPanel } from "./model.js";
import { notesPanel } from "./notes.js";
import { roomPanel } from "./room.js";
import { scoresPanel } from "./scores.js";
import { signalPanel } from "./signal.js";
import { sourcePanel } from "./source.js";

// Each column's panels, from the top. A panel is a function that returns its element, usually a `card`.
// The presenter view shows those that have the class "on-stage".
const COLUMNS = {
  stage: [
    prompterPanel,
    keywordPanel,
    adaptationPanel,
    signalPanel,
    consolePanel,
  ],
  results: [
    comparisonPanel,
    scoresPanel,
    historyPanel,
  ],
  setup: [
    notesPanel,
    sourcePanel,
    teachPanel,
    boardPanel,
    levelPanel,
    roomPanel,
    modelPanel,
  ],
};

export const livePage = {
  path: "live",
  title: "Live",
  create: () =>
    h("div.live", {}, Object.entries(COLUMNS).map(([name, panels]) => h(`div.column.${name}`, {}, panels.map((panel) => panel())))),
};
