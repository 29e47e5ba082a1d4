import { h } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
// Strokes on a 24 x 24 grid.
const PATHS = {
  back: "M14.5 6l-6 6 6 6",
  board: "M7 7h10v10H7zM10 3v4M14 3v4M10 17v4M14 17v4M3 10h4M3 14h4M17 10h4M17 14h4",
  browser: "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18M3 12h18M12 3c-5 5-5 13 0 18c5-5 5-13 0-18",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  cut: "M6.5 4a2.5 2.5 0 1 0 0 5a2.5 2.5 0 0 0 0-5M6.5 15a2.5 2.5 0 1 0 0 5a2.5 2.5 0 0 0 0-5M8.5 8L20 18M8.5 16L20 6",
  diamond: "M12 3l9 9-9 9-9-9zM12 12h.1",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  file: "M6 3h8l5 5v13H6zM13.5 3v5.5H19",
  keyboard: "M3 6h18v12H3zM7 10h.1M10.4 10h.1M13.6 10h.1M17 10h.1M8 14.5h8",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
  minus: "M5 12h14",
  model: "M12 4l2 6 6 2-6 2-2 6-2-6-6-2 6-2z",
  next: "M9.5 6l6 6-6 6",
  noise: "M4 10v4M8 7v10M12 10v4M16 5v14M20 9v6",
  play: "M8 5l11 7-11 7z",
  plus: "M12 5v14M5 12h14",
  present: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  question: "M7.5 8.5a4.5 4.5 0 1 1 6.5 4c-1.3.7-2 1.3-2 2.5M12 20v.1",
  record: "M12 5a7 7 0 1 0 0 14a7 7 0 0 0 0-14M12 10.5a1.5 1.5 0 1 0 0 3a1.5 1.5 0 0 0 0-3",
  stop: "M6.5 6.5h11v11h-11z",
  tag: "M4 4h8l8.5 8.5-8 8L4 12zM8.5 8.5h.1",
  talk: "M4 5h16v11h-9l-4 4v-4H4z",
  theme: "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18v18M12 9l5-4M12 14l8-6M12 19l8.5-6.5",
  trash: "M4.5 7h15M9.5 7V4h5v3M6.5 7l1 13h9l1-13",
  triangle: "M12 4.5l8.5 15h-17z",
  undo: "M8.5 5L4.5 9l4 4M4.5 9H14a5 5 0 0 1 0 10h-4",
  upload: "M12 16V5M7.5 9L12 4.5 16.5 9M5 20h14",
  warning: "M12 4l9.5 16h-19zM12 10v4.5M12 17.3v.1",
};

/** For a canvas. */
export const iconPath = (name) => new Path2D(PATHS[name]);

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}

export function iconButton(name, label, onclick) {
  return h("button.quiet.square", { "aria-label": label, title: label, onclick }, icon(name));
}
