// The long takes that the server holds and this page does not have open.
import { onAny } from "../core/bus.js";
import { fill, h, whenChanged } from "../core/dom.js";
import { longTakes } from "./claims.js";
import { labelName } from "./samples.js";
import { clock } from "./takes.js";

function describe({ label, review, seconds, state }) {
  const what = `${label ? labelName(label) : "A long take"}${review ? ` by ${review.speaker}` : ""}`;
  if (state === "recording") return `${what} is being recorded elsewhere.`;
  return `${what}, ${clock(seconds)}, is open elsewhere or was left unsaved.`;
}

/** `open` gets the take that the user picks, as it is by then. */
export function waitingTakes(open) {
  const element = h("ul.waiting", { "aria-label": "Other takes" });
  let asked = 0;

  async function pick(id) {
    const take = (await longTakes()).find((one) => one.id === id);
    if (take) open(take);
    else load();
  }

  const show = whenChanged((rows) =>
    fill(
      element,
      rows.map(([id, text]) => h("li.row", {}, text, h("button.push", { onclick: () => pick(id) }, "Open it here"))),
    ),
  );

  async function load() {
    const mine = ++asked;
    const takes = await longTakes();
    if (mine === asked) show(takes.map((take) => [take.id, describe(take)]));
  }

  onAny(["take", "connection"], load);
  return {
    element,
    reload() {
      show([]);
      load();
    },
  };
}
