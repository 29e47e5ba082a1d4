// Choosing a port, and what the connected board is and does.
import { request } from "../core/api.js";
import { card, facts, fill, h, whenChanged } from "../core/dom.js";
import { kilohertz, sentence } from "../core/format.js";
import { icon } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { onStatus } from "../core/state.js";
import { connectForm } from "./connect-form.js";
import { linkFigures } from "./link-figures.js";
import { clipRecorder } from "./recorder.js";
import { STATE_NAMES } from "./badges.js";

// In a narrow column a closing quote would wrap to a line of its own.
const unquoted = (text) => text.replace(/^"(.*)"$/, "$1");

const ENGINES = { host: "Host", board: "Board", both: "Both" };

export function boardPanel() {
  const leave = () => request("DELETE", "/api/board").catch(notifyError);
  const disconnect = h("button.quiet", { onclick: leave, hidden: true }, "Disconnect");
  const form = connectForm();
  const heading = h("div.stack");
  const details = h("div.stack");
  const engines = Object.entries(ENGINES).map(([engine, name]) =>
    h("button", { value: engine, onclick: () => request("PATCH", "/api/board", { engine }).catch(notifyError) }, name),
  );
  const choice = h(
    "div.engine-choice",
    {},
    h("span.hint", {}, "Model runs on"),
    h("div.segments", { role: "group", "aria-label": "Engine" }, engines),
  );
  const connected = h("div.stack", { hidden: true }, heading, choice, details, linkFigures(), clipRecorder());

  const show = whenChanged((board) => {
    form.hidden = Boolean(board);
    connected.hidden = disconnect.hidden = !board;
    if (!board) return;
    fill(heading, title(board), [board.message, board.notice].filter(Boolean).map(callout));
    fill(details, differences(board.differences), facts(description(board)));
    for (const button of engines) button.setAttribute("aria-pressed", button.value === board.engine);
  });
  onStatus(({ board }) => show(board));
  return card("board", "Board", disconnect, form, connected);
}

function callout(text) {
  return h("p.callout", {}, icon("warning"), h("span", {}, sentence(text)));
}

function title({ name, state, virtual }) {
  return h(
    "div.board-title",
    {},
    h("bdi.name", { title: name }, name),
    virtual && h("span.badge.warn", {}, "virtual"),
    h(state === "connected" ? "span.badge.dot.good" : "span.badge.dot", {}, STATE_NAMES[state]),
  );
}

function description({ port, baud, firmware, model_name, sample_rate, decides }) {
  return [
    ["Port", baud ? `${port}, ${baud.toLocaleString("en")} baud` : "standard input"],
    ["Firmware", firmware],
    ["Model", model_name],
    ["Detector", decides && "its own"],
    ["Audio", sample_rate && kilohertz(sample_rate)],
  ].filter(([, value]) => value);
}

function differences(list) {
  if (!list.length) return null;
  const cells = (tag, texts) =>
    h(
      "tr",
      {},
      texts.map((text) => h(tag, {}, text)),
    );
  return h(
    "div.differences",
    {},
    callout("the board's settings differ from the host's model"),
    h(
      "table",
      { "aria-label": "Differences" },
      cells("th", ["Setting", "Host", "Board"]),
      list.map(({ key, host, board }) => cells("td", [key, host, board].map(unquoted))),
    ),
    list.some(({ key }) => key === "label_order") && h("p.hint", {}, "Its scores are shown in the host's order."),
  );
}
