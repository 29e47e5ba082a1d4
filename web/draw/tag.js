import { themeValue } from "./colours.js";

export function shortened(text, mostLetters = 22) {
  const letters = [...text];
  return letters.length > mostLetters ? `${letters.slice(0, Math.max(0, mostLetters - 1)).join("")}…` : text;
}

/** Text on a rounded ground, in the context's font. `fill` and `ink` name theme colours. Returns its width. */
export function drawTag(context, text, { x, y, em, fill, ink, isLeftward = false, mostLetters = undefined }) {
  const shown = shortened(text, mostLetters);
  const width = context.measureText(shown).width + em;
  const left = isLeftward ? x - width : x;
  context.fillStyle = themeValue(fill);
  context.beginPath();
  context.roundRect(left, y - 0.8 * em, width, 1.6 * em, 0.3 * em);
  context.fill();
  context.fillStyle = themeValue(ink);
  context.textAlign = "left";
  context.fillText(shown, left + em / 2, y);
  return width;
}
