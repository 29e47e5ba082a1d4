import { STATE_NAMES } from "../board/badges.js";
import { request } from "../core/api.js";
import { on } from "../core/bus.js";
import { card, fill, h, setText } from "../core/dom.js";
import { hasMovedOn, jobProgress } from "../core/job-progress.js";
import { onStatus, state } from "../core/state.js";
import { dumpForm, inPageTerms } from "./dump-form.js";
import { picturesCard } from "./pictures.js";
import { verdictCard } from "./verdict.js";

export const parityPage = { path: "parity", title: "Parity", create };

function create() {
  const runButton = h("button.primary", { onclick: () => start("/api/parity/board") }, "Compare with the board");
  const cancelButton = h("button", { onclick: () => request("DELETE", "/api/parity").catch(fail) }, "Cancel");
  const form = dumpForm({
    send: (query, body) => start(`/api/parity/dump?${query}`, body),
    onChange: () => putAside(""),
    refuse: fail,
  });
  const boardHint = h("p.hint");
  const otherModel = h("p.callout", { hidden: true });
  const progress = jobProgress();
  const results = h("div.findings");
  let [job, problem, asked, isSending] = [null, "", 0, false];
  /** The id of an ended job whose outcome does not answer what the user did last. */
  let outdated = null;

  function show() {
    const { board, model } = state.status ?? {};
    const isRunning = job?.state === "running";
    const obstacle = obstacleOf(board);
    const isCurrent = !isSending && job?.id !== outdated;
    runButton.disabled = isSending || isRunning || Boolean(obstacle);
    form.setBusy(isSending || isRunning);
    cancelButton.hidden = !isRunning;
    setText(boardHint, obstacle || `Sends speech and noise to ${board.name}. Its live stream pauses meanwhile.`);
    progress.show(isCurrent ? job : null, problem, isSending ? "Sending" : "");
    results.hidden = !isCurrent;
    otherModel.hidden = !model || job?.model_digest === model.digest;
    setText(otherModel, `This is not of the model that runs now, ${model?.name}. Compare again.`);
  }

  function putAside(newProblem) {
    problem = inPageTerms(newProblem);
    if (job?.state !== "running") outdated = job?.id;
    show();
  }

  function fail(error) {
    putAside(error.message);
  }

  async function load() {
    const mine = ++asked;
    const latest = await request("GET", "/api/parity").catch(() => null);
    if (!latest || mine !== asked) return;
    if (hasMovedOn(job, latest.job)) {
      problem = "";
      fill(results, latest.result && [otherModel, verdictCard(latest), picturesCard(latest)]);
    }
    job = latest.job && { ...latest.job, model_digest: latest.model_digest, message: inPageTerms(latest.job.message) };
    show();
  }

  async function start(path, body) {
    // A drop passes the disabled buttons, and its verdict would give way to that of the earlier request.
    if (isSending) return putAside("another comparison is being sent; wait for it");
    isSending = true;
    putAside("");
    await request("POST", path, body).then(load, fail);
    isSending = false;
    return show();
  }

  onStatus(show);
  on("job", ({ kind }) => kind === "parity" && load());
  on("connection", () => {
    if (!state.online) return;
    problem = "";
    load();
  });
  load();
  show();

  return h(
    "div.parity",
    {},
    card(
      "start",
      "Does the board compute the model's features?",
      null,
      h("div.way", {}, runButton, boardHint),
      form.element,
      progress.element,
      cancelButton,
    ),
    results,
  );
}

function obstacleOf(board) {
  if (!board) return "Connect a board on the Live page.";
  if (board.state !== "connected") return `Board ${STATE_NAMES[board.state]}.`;
  const answers = board.modes.includes("clip") && board.outputs.includes("features");
  return answers ? "" : "This board does not answer requests for features.";
}
