import { browserMicrophone, startBrowserMicrophone, stopBrowserMicrophone } from "../audio/browser-microphone.js";
import { chooseSource } from "../core/api.js";
import { card, h, setText } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { addShortcut } from "../core/shortcuts.js";
import { onStatus, state } from "../core/state.js";
import { browserDevices, hostDevices } from "./devices.js";
import { acceptDroppedFiles, filePicker } from "./files.js";
import { greetPhone, phoneButton } from "./phone.js";
import { isDemoInVain } from "./source-summary.js";

const IN_VAIN = "It says none of this model's words: use a microphone or a file.";
const picker = filePicker();
const choose = (source) => () => chooseSource(source).catch(notifyError);

// `kind` is that of `status.source`.
export const SOURCES = [
  {
    kind: "mic",
    name: "Mic",
    picture: "microphone",
    key: "M",
    description: "The microphone of kwscope's computer",
    run: choose("mic"),
  },
  {
    kind: "browser",
    name: "Browser",
    picture: "browser",
    key: "B",
    description: "This browser's microphone",
    run: () => startBrowserMicrophone(),
  },
  {
    kind: "demo",
    name: "Demo",
    picture: "play",
    key: "D",
    description: "The demo recording (synthetic speech)",
    run: choose("demo"),
  },
  {
    kind: "file",
    name: "File",
    picture: "file",
    key: "O",
    description: "Play an audio file",
    run: () => picker.click(),
  },
  { kind: "board", name: "Board", picture: "board", key: "C", description: "The board", run: choose("board") },
  { kind: "none", name: "Off", picture: "stop", key: "X", description: "Stop listening", run: stopListening },
];

export function sourcePanel() {
  const buttons = SOURCES.map(({ name, picture, description, run }) =>
    h("button", { title: description, onclick: run }, icon(picture), name),
  );
  const note = h("p.hint");
  const replay = h("button.quiet", { onclick: choose("file"), hidden: true }, "Play again");

  function render() {
    const { source, file } = state.status;
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", SOURCES[index].kind === source.kind));
    buttons[SOURCES.findIndex(({ kind }) => kind === "board")].hidden = !state.status.board;
    setText(note, describe(source));
    replay.hidden = !file;
    replay.title = file ?? "";
  }
  onStatus(render, ["browser-microphone"]);
  for (const { key, description, run } of SOURCES) addShortcut({ keys: [key], description, run, page: "live" });
  acceptDroppedFiles();
  greetPhone();

  const choices = h("div.segments", { role: "group", "aria-label": "Source" }, buttons);
  return card("source", "Source", [replay, phoneButton()], choices, hostDevices(), browserDevices(), note, picker);
}

// The browser's microphone closes even while the server is away.
function stopListening() {
  stopBrowserMicrophone();
  if (state.online) chooseSource("none").catch(notifyError);
}

function describe({ kind, name, state: condition, message }) {
  if (browserMicrophone.starting) return "Asking the browser for its microphone…";
  if (kind === "board") return "";
  if (kind === "demo") return `A synthetic voice, on a loop.${isDemoInVain() ? ` ${IN_VAIN}` : ""}`;
  if (kind === "browser" && condition === "running")
    return browserMicrophone.capture ? "" : "Another tab or device is the microphone.";
  if (kind === "file" && condition === "ended") return message.replace(/^The file/, () => `“${name}”`);
  if (kind === "file") return condition === "running" ? `Playing “${name}”. ${message}`.trim() : message;
  return kind === "none" ? "Drop an audio file on the page to play it." : message;
}
