// The stretch of time that the timeline shows. The bus hears of a change as "replay-view".
import { emit } from "../core/bus.js";
import { session } from "./session.js";

const LEAST_SPAN = 0.5;
const READABLE_SPAN = 20;
const MOST_READABLE_SPAN = 45;

export const view = { start: 0, span: 1 };

export const wholeSpan = () => Math.max(LEAST_SPAN, session.replay?.seconds ?? 0);
const allowed = (span) => Math.min(wholeSpan(), Math.max(LEAST_SPAN, span));

export function showSpan(start, span = view.span) {
  view.span = allowed(span);
  view.start = Math.max(0, Math.min(wholeSpan() - view.span, start));
  emit("replay-view");
}

export const showWhole = () => showSpan(0, wholeSpan());
export const centreOn = (time, span = view.span) => showSpan(time - allowed(span) / 2, span);
export const pan = (share) => showSpan(view.start + share * view.span);

/** The time at `share` of the width stays where it is. */
export function zoom(factor, share = 0.5) {
  const span = allowed(view.span * factor);
  showSpan(view.start + share * (view.span - span), span);
}

/** Bring a stretch into view, near enough to make out a word. */
export function reveal({ start, stop }) {
  const span = Math.max(view.span > MOST_READABLE_SPAN ? READABLE_SPAN : view.span, 1.5 * (stop - start));
  const isShown = span === view.span && start >= view.start && stop <= view.start + view.span;
  if (!isShown) centreOn((start + stop) / 2, span);
}

/** `shown` across `width` pixels, as the plots take it. */
export function scaleOf(width, shown = view) {
  const { start, span } = shown;
  return {
    start,
    stop: start + span,
    width,
    secondsPerPixel: span / width,
    x: (time) => ((time - start) / span) * width,
  };
}
