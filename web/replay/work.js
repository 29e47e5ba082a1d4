import { on } from "../core/bus.js";
import { h } from "../core/dom.js";
import { jobProgress } from "../core/job-progress.js";
import { notifyError } from "../core/notices.js";
import { cancelWork, session } from "./session.js";

// A moved threshold is answered at once, and should not make the line flicker.
const PATIENCE_MS = 300;

/** How the slow request that was made at `place` is going, and a way to cancel it. */
export function workLine(place) {
  const [progress, bar] = [jobProgress(), h("div.bar")];
  const cancel = h("button", { onclick: () => cancelWork().catch(notifyError) }, "Cancel");
  const element = h("div.work", { hidden: true }, progress.element, h("div.track", {}, bar), cancel);
  let timer = null;

  function show(job) {
    progress.show(job, "", job?.message ? "" : session.work.text);
    bar.style.transform = `scaleX(${job?.share ?? 0})`;
  }

  function follow() {
    clearTimeout(timer);
    element.hidden = true;
    if (session.work?.place !== place) return;
    show(null);
    timer = setTimeout(() => (element.hidden = false), PATIENCE_MS);
  }

  on("replay-work", follow);
  on("job", (job) => job.kind === "replay" && job.state === "running" && session.work?.place === place && show(job));
  follow();
  return element;
}
