import { boardBadges } from "../board/badges.js";
import { fill, h, whenChanged } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { onStatus, state } from "../core/state.js";

const WARNING_NAMES = {
  clipping: "Clipping",
  dead: "Dead microphone",
  quiet: "Very quiet",
  dc_offset: "DC offset",
  rate: "Wrong rate",
};

/** What is being listened to, and in a word what is wrong with it. The presenter view shows this too. */
export function sourceSummary() {
  const element = h("div.source-summary");
  const board = boardBadges();
  const show = whenChanged((name, isLive, isSynthetic, warnings) =>
    fill(
      element,
      h(isLive ? "span.listening.dot.good" : "span.listening.dot", { title: name }, h("bdi", {}, name)),
      board,
      isSynthetic && h("span.badge.warn", {}, "Synthetic speech"),
      warnings.map((code) => h("span.badge.bad", {}, icon("warning"), WARNING_NAMES[code] ?? code)),
    ),
  );
  function render() {
    const { source, stream } = state.status;
    const isScript = state.status.stream_kind === "client";
    const isDemo = source.kind === "demo";
    const name = isScript ? `Script (${stream})` : isDemo ? "Demo recording" : source.name || "No source";
    const warnings = state.meter?.warnings.map(({ code }) => code) ?? [];
    show(name, state.online && (isScript || source.state === "running"), isDemo, warnings);
  }
  onStatus(render, ["meter", "connection"]);
  return element;
}
