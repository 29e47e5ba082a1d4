// The host's and the board's scores side by side, and the scores of classes that only the board has.
import { on, onAny } from "../core/bus.js";
import { card, fill, h, setText, whenChanged } from "../core/dom.js";
import { percent, timeOfDay } from "../core/format.js";
import { onStatus, state } from "../core/state.js";
import { framePainter } from "../draw/frames.js";
import { parityIndicator } from "../parity/indicator.js";
import { Agreement } from "./agreement.js";

export function comparisonPanel() {
  const list = h("ul.pairs");
  const share = h("span.value");
  const disputes = h("ul.disputes", { "aria-label": "Disagreements" });
  const sides = h("p.sides", {}, h("span", {}, "Host"), h("span", {}, "Board"));
  const element = card("comparison.on-stage", "Host and board", share, sides, list, disputes, parityIndicator());
  element.hidden = true;
  let agreement = new Agreement();
  let others = {};
  let rows = [];

  const build = whenChanged((labels) => {
    rows = labels.map(pairRow);
    fill(
      list,
      rows.map((row) => row.element),
    );
  });
  const showDisputes = whenChanged((detections) => fill(disputes, detections.map(dispute)));
  const isComparing = () => state.status.board?.engine === "both" && !state.status.board.stock;
  // Unchanged firmware may print only when it hears something.
  const isAnswering = () =>
    state.online && state.status.board?.state === "connected" && !(isComparing() && state.stalled.has("board"));

  const repaint = framePainter(element, () => {
    const { pair, windows, agreed } = isAnswering() ? agreement : {};
    const labels = isComparing() ? state.status.model.labels : [];
    build([...labels, ...Object.keys(others)]);
    const board = [...labels.map((_, index) => pair?.board[index]), ...(isAnswering() ? Object.values(others) : [])];
    rows.forEach((row, index) => row.show(pair?.host[index], board[index], pair?.disputed.includes(index)));
    const isMissed = isComparing() && state.online && !isAnswering();
    const agreeing = windows ? `agree on ${Math.floor((1000 * agreed) / windows) / 10}% of windows` : "";
    setText(share, isMissed ? "no scores from the board" : agreeing);
    showDisputes(agreement.disputes);
  });

  function update() {
    element.hidden = !isComparing() && !Object.keys(others).length;
    repaint();
  }

  const restart = whenChanged(() => {
    agreement = new Agreement();
    others = {};
    update();
  });
  onStatus(({ run, stream, model, board }) =>
    restart(run, stream, model.digest, board?.port, board?.engine, board?.stock, board?.state === "connected"),
  );
  onAny(["stalled", "connection"], () => state.status && update());
  on("scores", (message) => {
    if (message.engine === "board") others = message.others ?? {};
    if (isComparing()) agreement.addScores(message, state.status.model);
    update();
  });
  on(
    "detection",
    (detection) => isComparing() && detection.stream === state.status.stream && agreement.addDetection(detection),
  );
  return element;
}

function pairRow(label) {
  const bars = [h("div.bar"), h("div.bar")];
  const numbers = [h("span.value"), h("span.value")];
  const mark = h("span.mark", { role: "img", "aria-label": "disagreement", hidden: true }, "≠");
  const element = h(
    "li",
    {},
    numbers[0],
    h("div.track.host-side", {}, bars[0]),
    h("span.label", {}, mark, h("bdi.name", { title: label }, label)),
    h("div.track.board-side", {}, bars[1]),
    numbers[1],
  );
  return {
    element,
    show(host, board, isDisputed = false) {
      [host, board].forEach((score, side) => {
        bars[side].style.transform = `scaleX(${(score ?? 0).toFixed(2)})`;
        setText(numbers[side], score === undefined ? "–" : percent(score));
      });
      mark.hidden = !isDisputed;
      element.classList.toggle("disputed", isDisputed);
    },
  };
}

function dispute({ engine, label, clock }) {
  return h(
    "li",
    {},
    h("span.badge.bad", {}, `${engine} only`),
    h("bdi.name", {}, label),
    h("time.value", {}, timeOfDay(clock)),
  );
}
