// A keyword that nearly fired, for a few seconds, with the way to the reason.
import { on } from "../core/bus.js";
import { fill, h } from "../core/dom.js";
import { percent } from "../core/format.js";
import { notifyError } from "../core/notices.js";
import { CAUSES, kindSymbol, peakPercent } from "../replay/kinds.js";
import { openAtNearMiss } from "../replay/opening.js";

const SHOWN_MS = 10_000;

export function nearMissLine() {
  const element = h("p.near-miss", { role: "status" });
  let timer = null;
  // It stays while the user is about to follow its link.
  const expire = () =>
    element.matches(":hover, :focus-within") ? (timer = setTimeout(expire, SHOWN_MS)) : fill(element);

  on("near_miss", (miss) => {
    const link = h("a", { href: "#/replay", onclick: () => openAtNearMiss(miss).catch(notifyError) }, "See why");
    const text = h("span", {}, "Almost “", h("bdi", {}, miss.label), `”: ${explain(miss)}`);
    fill(
      element,
      kindSymbol("near_miss"),
      text,
      miss.engine !== "host" && h("span.badge.engine", {}, miss.engine),
      link,
    );
    clearTimeout(timer);
    timer = setTimeout(expire, SHOWN_MS);
  });
  on("history_cleared", () => fill(element));
  return element;
}

function explain(miss) {
  const cause = miss.cause !== "below_threshold" && CAUSES[miss.cause];
  const peak = `it peaked at ${peakPercent(miss)}`;
  if (miss.peak >= miss.threshold) return cause ? `${peak} (${cause})` : peak;
  return `${peak}, under ${percent(miss.threshold)}${cause ? ` (${cause})` : ""}`;
}
