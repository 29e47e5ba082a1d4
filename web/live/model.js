import { chooseModel, request } from "../core/api.js";
import { card, facts, fill, h, whenChanged } from "../core/dom.js";
import { duration, sentence } from "../core/format.js";
import { notifyError } from "../core/notices.js";
import { onStatus, state } from "../core/state.js";

export function modelPanel() {
  const select = h("select", { "aria-label": "Model", onfocus: refresh, onchange: choose });
  const description = h("div.stack");
  const showEntries = whenChanged((entries) => fill(select, entries.map(option)));
  let listed = [];

  // The list may take seconds, since the server opens each new file.
  function showCurrent() {
    const { name } = state.status.model;
    showEntries(listed.some((entry) => entry.name === name) ? listed : [...listed, { name }]);
    select.value = name;
  }

  async function refresh() {
    const entries = await request("GET", "/api/models").catch(() => null);
    if (!entries || !state.status || JSON.stringify(entries) === JSON.stringify(listed)) return;
    listed = entries;
    showCurrent();
  }

  function choose() {
    chooseModel(select.value).catch((error) => {
      notifyError(error);
      showCurrent();
    });
  }

  const show = whenChanged((model, _run) => {
    fill(description, describe(model));
    showCurrent();
    refresh();
  });
  onStatus(({ model, run }) => show(model, run));
  return card("model", "Model", null, select, description);
}

// An unusable model can be chosen all the same: the server's refusal says what is wrong with it.
function option({ name, problem }) {
  return h("option", { value: name, title: problem }, problem ? `${name} (unusable)` : name);
}

function inputOf({ frames, step_frames: step, frontend, clip_seconds: seconds }) {
  const width = frontend.n_mfcc * (1 + (frontend.deltas ?? 0));
  if (step) return `${step} × ${width} a call, with state`;
  return `${frames ? `${frames} × ${width}` : "Audio"} over ${duration(seconds * 1000)}`;
}

function describe(model) {
  const settings = Object.entries(model.frontend).map(([key, value]) => [
    key,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  return [
    facts([
      ["Input", inputOf(model)],
      ["Classes", `${model.labels.length}, decided every ${duration(model.hop_seconds * 1000)}`],
      ["Runs on", model.provider.replace("ExecutionProvider", "")],
    ]),
    h(
      "ul.front-end",
      { "aria-label": "Front end" },
      model.frontend_summary.split(", ").map((part) => h("li.badge", {}, part)),
    ),
    model.notes.map((note) => h("p.hint", {}, sentence(note))),
    settings.length ? h("details", {}, h("summary", {}, "Front-end settings"), facts(settings)) : [],
  ];
}
