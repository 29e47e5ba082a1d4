// On every page: the key that saves the last ten minutes, and the signs that audio goes to the disk.
import { request } from "../core/api.js";
import { on } from "../core/bus.js";
import { fill, h, whenChanged } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { iconButton } from "../core/icons.js";
import { notify, notifyError } from "../core/notices.js";
import { addShortcut } from "../core/shortcuts.js";
import { onStatus, state } from "../core/state.js";
import { clockTime } from "./kinds.js";

export function startSaving() {
  const run = () => request("POST", "/api/runs").catch((error) => notifyError(error, "run"));
  addShortcut({ keys: ["S"], description: "Save the last ten minutes", run });
  on("run_saved", ({ path, seconds }) => notify(`Saved ${clockTime(seconds, 0)} of audio as ${path}.`, { key: "run" }));
  document.getElementById("pages").after(recordingBadge());
}

/** Shows while `serve --record` writes, and then says why it has stopped. */
export function recordingBadge() {
  const element = h("span.run-recording", { role: "status", hidden: true });
  const stop = () => request("DELETE", "/api/runs/recording").catch(notifyError);
  const dismiss = () => (element.hidden = true);

  const show = whenChanged((recording) => {
    element.hidden = !recording;
    if (!recording) return;
    const title = `${recording.name}, up to ${recording.limit_mb} MB`;
    const reason = recording.message ? ` ${sentence(recording.message)}` : "";
    fill(
      element,
      recording.state === "running"
        ? h("span.badge.dot.bad", { title }, "Recording to disk", iconButton("stop", "Stop recording to disk", stop))
        : h(
            "span.badge.warn",
            { title },
            `Not recording.${reason}`,
            iconButton("close", "Dismiss the reason", dismiss),
          ),
    );
  });
  onStatus(({ recording }) => show(state.online ? recording : null), ["connection"]);
  return element;
}
