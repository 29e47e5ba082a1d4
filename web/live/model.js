import { chooseModel, request } from "../core/api.js";
import { card, facts, fill, h, whenChanged } from "../core/dom.js";
import { duration, sentence } from "../core/format.js";
import { notifyError } from "../core/notices.js";
import { onStatus, state } from "../core/state.js";

export function modelPanel() {
  const select = h("select", { "aria-label": "Model", onfocus: refresh, onchange: choose });
  const description = h("div.stack");
  const showEntries = whenChanged((entries) => {
    fill(select, entries.map(option));
    showCurrent();
  });

  function showCurrent() {
    select.value = state.status.model.name;
  }

  async function refresh() {
    const entries = await request("GET", "/api/models").catch(() => null);
    if (entries && state.status) showEntries(entries);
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

function describe(model) {
  const settings = Object.entries(model.frontend).map(([key, value]) => [
    key,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  const input = model.frames ? `${model.frames} × ${model.frontend.n_mfcc * (1 + (model.frontend.deltas ?? 0))}` : "Audio";
  return [
    facts([
      ["Input", `${input} over ${duration(model.clip_seconds * 1000)}`],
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
