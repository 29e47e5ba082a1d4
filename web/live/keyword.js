// The last keyword, large, with the words to say.
import { on } from "../core/bus.js";
import { fill, h, revealInList, whenChanged } from "../core/dom.js";
import { percent, timeOfDay } from "../core/format.js";
import { announce } from "../core/notices.js";
import { onStatus, presentDetection, state } from "../core/state.js";
import { themeValue } from "../draw/colours.js";
import { recordingBadge } from "../replay/saving.js";
import { fallbackBanner } from "./fallback.js";
import { nearMissLine } from "./near-miss.js";
import { originBadges } from "./origin.js";
import { isHearing, sourcePrompt } from "./prompt.js";
import { sourceSummary } from "./source-summary.js";

const FADE_MS = 2500;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");
const ruler = document.createElement("canvas").getContext("2d");

function placeholder() {
  if (state.online && isHearing()) return "Listening…";
  return state.status?.source.state === "ended" ? "No keyword heard" : "Not listening";
}

export function keywordPanel() {
  const word = h("p.word", { dir: "auto" });
  const detail = h("p.detail");
  const glow = h("div.glow");
  const words = h("ul.words", { "aria-label": "Words to say" });

  function showLast() {
    const last = presentDetection();
    word.textContent = last?.label ?? placeholder();
    word.classList.toggle("placeholder", !last);
    ruler.font = `700 100px ${themeValue("font")}`;
    word.style.setProperty("--ems", Math.max(1, ruler.measureText(word.textContent).width / 100));
    fill(
      detail,
      last && [h("strong", {}, percent(last.peak ?? last.score)), h("span", {}, timeOfDay(last.clock)), originBadges(last)],
    );
    for (const item of words.children) item.classList.toggle("heard", item.textContent === last?.label);
    revealInList(words.querySelector(".heard"));
  }

  const showWords = whenChanged((keywords) => {
    fill(
      words,
      keywords.map((keyword) => h("li", { dir: "auto", title: keyword }, keyword)),
    );
    words.classList.toggle("many", keywords.join("  ").length > 120);
    showLast();
  });

  onStatus(({ model, board }) =>
    showWords(board?.engine === "board" && board.keywords.length ? board.keywords : model.keywords),
  );
  onStatus(showLast, ["detection", "peak", "history", "connection"]);
  on("detection", (detection) => {
    announce(`Heard ${detection.label}`);
    if (stillness.matches || detection !== presentDetection()) return;
    glow.animate({ opacity: [1, 0] }, { duration: FADE_MS, easing: "ease-out" });
    word.animate({ transform: ["scale(0.9)", "none"] }, { duration: 220, easing: "ease-out" });
  });

  return h(
    "section.card.keyword.on-stage",
    { "aria-label": "Last keyword" },
    glow,
    recordingBadge(),
    fallbackBanner(),
    sourceSummary(),
    sourcePrompt(),
    h("div.last", {}, word, detail),
    nearMissLine(),
    h("div.say", {}, h("span.hint", {}, "Say"), words),
  );
}
