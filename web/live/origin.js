import { h } from "../core/dom.js";

/** Badges for a detection that did not come from a person at the source, through the host's model. */
export function originBadges({ engine, stream, stream_kind: kind }) {
  return [
    engine !== "host" && h("span.badge.engine", {}, engine),
    kind === "client" && h("span.badge", { title: "Audio sent by a script" }, stream),
    kind === "demo" && h("span.badge", {}, "synthetic"),
  ];
}
