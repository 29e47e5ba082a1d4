// The line that says how a long job on the server is going, or why it failed.
import { h, setText } from "./dom.js";
import { sentence } from "./format.js";

/** Whether a job has begun or ended. A refusal from before that, such as "is running already", no longer holds. */
export const hasMovedOn = (before, job) => before?.id !== job?.id || before?.state !== job?.state;

export function jobProgress() {
  const element = h("p.progress", { role: "status" });

  /** `problem` is a request's own failure, and `waiting` what goes on before the job starts. */
  function show(job, problem, waiting = "") {
    const activity = waiting || (job?.state === "running" ? job.message : "");
    const failure = problem || (!waiting && ["failed", "cancelled"].includes(job?.state) ? job.message : "");
    setText(element, [activity && `${activity}…`, failure && sentence(failure)].filter(Boolean).join(" "));
    element.classList.toggle("bad", Boolean(failure));
  }
  return { element, show };
}
