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
  stalled: "No audio arrives",
};

const DEMO_WORDS = ["yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go"];

/** Whether the demo plays to a model that knows none of its words. */
export function isDemoInVain() {
  const { source, model, board } = state.status;
  const keywords = [...model.keywords, ...(board?.keywords ?? [])];
  return source.kind === "demo" && !keywords.some((word) => DEMO_WORDS.includes(word.toLowerCase()));
}

/** What is being listened to, and in a word what is wrong with it. The presenter view shows this too. */
export function sourceSummary() {
  const element = h("div.source-summary");
  const board = boardBadges();
  const show = whenChanged((name, isLive, isSynthetic, isInVain, warnings) =>
    fill(
      element,
      h(isLive ? "span.listening.dot.good" : "span.listening.dot", { title: name }, h("bdi", {}, name)),
      board,
      isSynthetic && h("span.badge.warn", {}, "Synthetic speech"),
      isInVain && h("span.badge.warn", {}, "None of this model's words"),
      warnings.map((code) => h("span.badge.bad", {}, icon("warning"), WARNING_NAMES[code] ?? code)),
    ),
  );
  function render() {
    const { source, stream } = state.status;
    const isScript = state.status.stream_kind === "client";
    const isDemo = source.kind === "demo";
    const name = isScript ? `Script (${stream})` : isDemo ? "Demo recording" : source.name || "No source";
    const warnings = state.meter?.warnings.map(({ code }) => code) ?? [];
    const isRunning = state.online && (isScript || source.state === "running");
    const isStalled = isRunning && !isScript && state.stalled.has("meter");
    show(name, isRunning && !isStalled, isDemo, isDemoInVain(), isStalled ? [...warnings, "stalled"] : warnings);
  }
  onStatus(render, ["meter", "stalled", "connection"]);
  return element;
}
