// When nothing can be heard: why, and the buttons that mend it.
import { browserMicrophone, startBrowserMicrophone } from "../audio/browser-microphone.js";
import { chooseSource } from "../core/api.js";
import { fill, h, whenChanged } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { icon } from "../core/icons.js";
import { notify, notifyError } from "../core/notices.js";
import { onStatus, presentDetection, state } from "../core/state.js";

const choose = (source) => () => chooseSource(source).catch(notifyError);
const ACTIONS = {
  browser: ["microphone", "Use this browser's microphone", () => startBrowserMicrophone()],
  resume: ["microphone", "Start listening", () => browserMicrophone.capture?.resume()],
  demo: ["play", "Play the synthetic demo", choose("demo")],
};

export function sourcePrompt() {
  const element = h("div.prompt", { role: "status", hidden: true });
  const show = whenChanged((prompt) => {
    element.hidden = !prompt;
    fill(
      element,
      prompt && [h("h2", {}, prompt.title), h("p", {}, prompt.text), h("div.actions", {}, prompt.actions.map(button))],
    );
  });
  // While another source plays, a failure must not cover its keywords.
  const showProblem = whenChanged((problem) => problem && isHearing() && notify(problem, { kind: "error" }));
  function render() {
    show(currentPrompt());
    showProblem(browserMicrophone.problem);
  }
  onStatus(render, ["browser-microphone", "detection", "history"]);
  return element;
}

function button(action, index) {
  const [picture, label, onclick] = ACTIONS[action];
  return h(index ? "button.large" : "button.large.primary", { onclick }, icon(picture), label);
}

export function isHearing() {
  return state.status.source.state === "running" || state.status.stream_kind === "client";
}

function currentPrompt() {
  const { source } = state.status;
  const { starting, capture, problem } = browserMicrophone;
  const both = ["browser", "demo"];
  if (capture?.isPaused)
    return { title: "Audio is paused", text: "The browser holds its microphone until you click.", actions: ["resume"] };
  if (capture || isHearing()) return null;
  if (starting)
    return { title: "Allow the microphone", text: "The browser is asking whether this page may listen.", actions: [] };
  if (problem) return { title: "No browser microphone", text: sentence(problem), actions: both };
  if (source.state === "unavailable") {
    return {
      title: source.kind === "none" ? "No audio input" : "The source failed",
      text: sentence(source.message),
      actions: both,
    };
  }
  if (source.state === "reconnecting") return { title: "Reconnecting…", text: sentence(source.message), actions: both };
  if (source.kind === "browser") return { title: "Ready to listen", text: source.message, actions: ["browser"] };
  if (source.state === "idle" && !presentDetection())
    return { title: "Not listening", text: "Choose a source, or drop an audio file here.", actions: both };
  return null;
}
