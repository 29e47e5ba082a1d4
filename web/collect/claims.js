// A long take is open in one tab at a time. Its speaker and edits, the `review`, are held with it on the server.
import { on } from "../core/bus.js";
import { state } from "../core/state.js";
import { heldTakes, reviseTake } from "./takes.js";

const ENDINGS = {
  kept: "The take was saved from elsewhere.",
  dropped: "The take was discarded from elsewhere.",
  displaced: "The take was not saved: newer takes took its place in memory.",
  gone: "The take is no longer held: kwscope was restarted, or it was kept or discarded from elsewhere.",
  moved: "The take was opened elsewhere, with your edits.",
};

// What this tab knows after a reload. Where storage is blocked, its take is offered like any other.
function tabMemory(name, value) {
  try {
    if (value) sessionStorage.setItem(`kwscope.${name}`, JSON.stringify(value));
    return JSON.parse(sessionStorage.getItem(`kwscope.${name}`));
  } catch {
    return value;
  }
}

const TAB = tabMemory("tab") ?? tabMemory("tab", crypto.getRandomValues(new Uint32Array(2)).join("-"));

export const editorName = (page) => `${page} ${TAB}`;

export async function longTakes() {
  const takes = await heldTakes().catch(() => []);
  return takes.filter((take) => ["long", "file"].includes(take.kind) && take.state !== "failed");
}

/** This tab's own copy comes first: a reload may have cut off the last edit's request. */
export function reviewOf(take) {
  const { id, review } = tabMemory("review") ?? {};
  return id === take.id && review.editor === take.review?.editor ? review : take.review;
}

/**
 * Open `take` here. `lost` resolves to a sentence if it leaves this tab by another's doing; `onProblem` is told
 * after each `save` what stands in the way of keeping it, or "".
 */
export function claimTake(take, opening) {
  const review = { ...opening, editor: editorName("collect") };
  let [sending, isQueued, isEnding, lose] = [Promise.resolve(), false, false, null];
  const lost = new Promise((resolve) => (lose = (fate) => isEnding || resolve(ENDINGS[fate])));
  const claim = { review, lost, isHeld: true, onProblem: () => {}, save, end, release };

  function save(changes) {
    if (!claim.isHeld) return;
    tabMemory("review", { id: take.id, review: Object.assign(review, changes) });
    if (!isQueued) sending = sending.then(send);
    isQueued = true;
  }

  async function send() {
    isQueued = false;
    if (!claim.isHeld || isEnding) return;
    const { problem } = await reviseTake(take, review).catch((error) => ({ problem: error.message }));
    claim.onProblem(problem);
  }

  /** Keep or drop it through `request`, whose own news is no loss. */
  async function end(request) {
    isEnding = true;
    await sending;
    return request().catch((error) => {
      isEnding = false;
      if (error.status === 404) lose("gone");
      throw error;
    });
  }

  /** Whether the take is still this tab's. News may be older than our last word, so the server is asked. */
  async function check() {
    await sending;
    const takes = await heldTakes().catch(() => null);
    const held = takes?.find(({ id }) => id === take.id);
    const isOurs = held && (held.review ?? review).editor === review.editor;
    if (takes && !isOurs) lose(held ? "moved" : "gone");
    return isOurs;
  }

  function release() {
    claim.isHeld = false;
    for (const stopListening of listeners) stopListening();
  }

  const listeners = [
    on("take", ({ id, fate, editor }) => {
      if (id !== take.id) return;
      if (fate !== "held") lose(fate);
      else if (editor !== review.editor) check();
    }),
    on("connection", async () => state.online && (await check()) && save({})),
  ];
  save({});
  return claim;
}
