// The timeline's narrow rows: the time axis, and the marks.
import { themeValue } from "../draw/colours.js";
import { shortened } from "../draw/tag.js";
import { clockTime } from "./kinds.js";
import { EM, plot, within } from "./painting.js";
import { selection } from "./selection.js";
import { session } from "./session.js";

const TICKS = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200];
const LEAST_TICK_PIXELS = 72;

export function axisPlot() {
  return plot("axis-plot", "Time axis", (context, scale, height) => {
    const tick =
      TICKS.find((seconds) => seconds >= LEAST_TICK_PIXELS * scale.secondsPerPixel) ?? scale.stop - scale.start;
    const decimals = tick < 0.1 ? 2 : Number(tick < 1);
    context.font = `500 ${EM}px ${themeValue("font")}`;
    context.fillStyle = themeValue("muted");
    for (let count = Math.floor(scale.start / tick); count * tick < scale.stop; count++) {
      const x = Math.round(scale.x(count * tick));
      context.fillRect(x, height / 2 - 4, 1, height);
      context.fillText(clockTime(count * tick, decimals), x + 5, height / 2);
    }
  });
}

export function marksPlot() {
  return plot("marks-plot", "Marks of what was said", (context, scale, height) => {
    const { marks } = session.replay;
    context.textAlign = "center";
    if (!marks.length) {
      Object.assign(context, { font: `400 ${EM}px ${themeValue("font")}`, fillStyle: themeValue("muted") });
      context.fillText("Drag along this row to pick a stretch, and mark it", scale.width / 2, height / 2);
    }
    context.textAlign = "left";
    within(marks, scale).forEach((mark, index, shown) => {
      const [left, right] = [Math.max(0, scale.x(mark.start)), scale.x(mark.stop)];
      context.fillStyle = themeValue(mark === selection.mark ? "accent" : "text");
      context.fillRect(left, height - 5, Math.max(1, right - left), 4);
      // A label may run past its mark, as far as the next.
      const room = (shown[index + 1] ? scale.x(shown[index + 1].start) : scale.width) - left - 3;
      if (room < EM) return;
      context.fillText(shortened(mark.label, Math.floor(room / (0.45 * EM))), left, height / 2 - 2, room);
    });
  });
}
