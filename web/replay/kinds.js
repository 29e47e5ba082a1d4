// How findings and times are named and drawn. Each kind has a shape of its own, so that colour only repeats it.
import { h } from "../core/dom.js";
import { percent } from "../core/format.js";
import { icon } from "../core/icons.js";

/** Where symbols would overlap, that of the higher `rank` is drawn. */
export const KINDS = {
  detection: { name: "Detection", symbol: "check", tone: "good", colour: "accent", rank: 1 },
  near_miss: { name: "Near miss", symbol: "triangle", tone: "warn", colour: "warn", rank: 2 },
  miss: { name: "Miss", symbol: "close", tone: "bad", colour: "bad", rank: 4 },
  false_alarm: { name: "False alarm", symbol: "diamond", tone: "engine", colour: "board", rank: 3 },
  unscored: { name: "No score", symbol: "question", tone: "plain", colour: "muted", rank: 0 },
};

export const CAUSES = {
  below_threshold: "under the threshold",
  another_word: "another word won",
  too_soon: "too soon after the last",
  clipped: "clipped",
  too_quiet: "too quiet",
  noise: "in noise",
  lost_audio: "audio was lost",
  board_missed: "only the host heard it",
};

/** Whether something may have been said there that did not fire. */
export const isMissed = ({ kind }) => ["miss", "near_miss", "unscored"].includes(kind);

/** A score peaks after its word, so a finding reaches past its sound. A mark has no `time`. */
export const endOf = ({ stop, time = stop }) => Math.max(stop, time);

export const kindSymbol = (kind) => h(`span.symbol.${KINDS[kind].tone}`, {}, icon(KINDS[kind].symbol));

/** A peak just under its threshold must not be rounded up to it. */
export const peakPercent = ({ peak, threshold }) =>
  percent(peak < threshold ? Math.max(0, Math.min(peak, threshold - 0.01)) : peak);

export const laneLetter = (index) => String.fromCharCode(65 + index);

/** As 1:02.5, or 1:00:02.5 from an hour on. */
export function clockTime(seconds, decimals = 1) {
  const rounded = Number(Math.max(0, seconds).toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}
