// The card that speaks to the person at the microphone.
import { playAudio } from "../audio/player.js";
import { fill, h, setText } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { announce } from "../core/notices.js";
import { qualityBadges } from "./fields.js";
import { audioOf, labelName } from "./samples.js";

/** `footer` stands below every prompt. */
export function recordingStage(footer = null) {
  const element = h("section.card.studio", { "aria-label": "Recording" });
  const [lead, word, remark] = [h("p.lead"), h("bdi.say-this"), h("p.remark")];
  const [status, position, bar] = [h("span.badge.dot"), h("span.value"), h("div.bar")];
  const last = h("div.row.last-clip");

  return {
    element,
    /** Show `children` in place of a prompt. */
    show(...children) {
      element.classList.remove("live-take");
      fill(element, children);
    },
    /** Make room for prompts; `tools` are the buttons that steer them. */
    begin(...tools) {
      [lead, word, remark, position, last].forEach((part) => fill(part));
      const header = h("header", {}, status, position, h("div.row", {}, tools));
      fill(element, header, h("div.cue", {}, lead, word, remark), last, h("div.track", {}, bar), footer);
    },
    prompt(cue, text, { isRecording = true, note = "" } = {}) {
      if (isRecording && !element.classList.contains("live-take")) announce(`${cue} ${text}`);
      element.classList.toggle("live-take", isRecording);
      status.classList.toggle("bad", isRecording);
      setText(status, isRecording ? "Recording" : "Wait");
      setText(lead, cue);
      setText(word, text);
      word.style.setProperty("--letters", [...text].length);
      setText(remark, note);
    },
    progress(text, share) {
      setText(position, text);
      bar.style.transform = `scaleX(${share})`;
    },
    stored(sample) {
      const play =
        sample &&
        h(
          "button.quiet",
          { onclick: () => playAudio(audioOf(sample), play) },
          icon("play"),
          h("bdi", {}, labelName(sample.label)),
        );
      fill(last, sample && [h("span.hint", {}, "Saved"), play, qualityBadges(sample)]);
    },
  };
}
