// The ways to record. Each returns `{ finished, stop }`; `finished` resolves to a sentence on what was stored.
import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { icon } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { claimTake } from "./claims.js";
import { lendKeys } from "./keys.js";
import { takeReview } from "./review.js";
import { counted, NOISE, remove } from "./samples.js";
import { clock, dropTake, envelopeOf, keepTake, recorded, startTake, stopTake } from "./takes.js";

const MOST_ATTEMPTS = 4;
const LEAD_IN_MS = 900;
// Long enough to see that the same word is asked for anew.
const BETWEEN_WORDS_MS = 150;
const LEVEL_ADVICE = {
  clipped: "The last one clipped. Step back, or lower the gain.",
  too_quiet: "The last one was very quiet. Come closer, or raise the gain.",
};
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const stopButton = (onclick) => h("button", { onclick }, icon("stop"), "Stop");

function outcome(samples) {
  const flagged = samples.filter(({ flags }) => flags.length).length;
  return `Saved ${counted(samples.length)}${flagged ? `; ${flagged} flagged for a listen` : ""}.`;
}

/**
 * Prompts the words in turn, `count` times over, and stores each clip as soon as it is found, in `stored`.
 * With the `kind` "phrase" each is kept at its own length. `cues` lead the prompts in turn. The count shown starts
 * after `earlier` ones. `discard(sample)` takes one back.
 */
export function guidedSession(stage, plan) {
  const { words, speaker, count, boardFeatures, kind = "word", cues = ["Say"], earlier = 0 } = plan;
  const discard = plan.discard ?? (({ id }) => remove({ ids: [id] }));
  const total = words.length * count;
  const stored = [];
  let [take, isStopped, wantsRedo] = [null, false, false];
  const interrupt = () => take?.state === "recording" && stopTake(take).catch(() => null);
  function stop() {
    isStopped = true;
    interrupt();
  }
  function redo() {
    wantsRedo = stored.length > 0;
    if (wantsRedo) interrupt();
  }

  async function listenFor(word, note) {
    take = await startTake({ kind, names: [speaker, ...words] });
    if (isStopped || wantsRedo) interrupt();
    else stage.prompt(cues[(earlier + stored.length) % cues.length], word, { note });
    const sending = () => stage.prompt("Fetching from the board", word, { isRecording: false });
    const timer = take.window_seconds && setTimeout(sending, take.window_seconds * 1000);
    take = await recorded(take).finally(() => clearTimeout(timer));
    stage.prompt("\u00a0", word, { isRecording: false });
  }

  async function run() {
    stage.begin(h("button", { onclick: redo, title: "Backspace" }, icon("undo"), "Redo the last"), stopButton(stop));
    stage.prompt("Get ready for", words[0], { isRecording: false });
    await pause(LEAD_IN_MS);
    let [note, failures] = ["", 0];
    while (stored.length < total && !isStopped) {
      const label = words[stored.length % words.length];
      const [done, all] = [earlier + stored.length, earlier + total];
      stage.progress(`${done + 1} of ${all}`, done / all);
      await listenFor(label, note);
      if (isStopped || wantsRedo || !take.cuts.length) {
        await dropTake(take);
        if (wantsRedo) await discard(stored.pop());
        else if (!isStopped && ++failures === MOST_ATTEMPTS)
          return `${outcome(stored)} Stopped, since ${take.message} ${MOST_ATTEMPTS} times in a row; check the level.`;
        note = wantsRedo ? "" : `${sentence(take.message || "stopped")} Once more.`;
        wantsRedo = false;
      } else {
        const what = kind === "phrase" ? { label } : { cuts: [{ start: take.cuts[0].start, label }] };
        stored.push(...(await keepTake(take, { speaker, ...what, board_features: boardFeatures })));
        [note, failures] = [stored.at(-1).flags.map((flag) => LEVEL_ADVICE[flag]).find(Boolean) ?? "", 0];
      }
      stage.stored(stored.at(-1));
      await pause(BETWEEN_WORDS_MS);
    }
    return outcome(stored);
  }
  return { finished: run(), stop, redo, stored };
}

/**
 * One take, from `opening` or else from the source. With `label` it is kept whole; without, it is cut into words.
 * `rename(speaker)` holds until it is kept.
 */
export function longSession(stage, { words, speaker, seconds, label, boardFeatures, cuts }, opening = null) {
  let [take, claim, shown] = [null, null, null];
  const stop = () => take?.state === "recording" && stopTake(take).catch(notifyError);
  const advice = label === NOISE ? "Keep quiet" : label ? "Talk, with no keyword" : "Say the words, a second apart";

  function rename(name) {
    speaker = name;
    claim?.save({ speaker });
    shown?.showSpeaker();
  }

  function showProgress(now) {
    if (!claim.isHeld) return;
    const limit = now.window_seconds ?? seconds;
    const note = now.window_seconds ? `The board records ${limit} s, then sends it.` : label ? "" : words.join(", ");
    stage.prompt(advice, now.window_seconds ? "…" : clock(now.seconds), { note });
    stage.progress(limit ? `of ${clock(limit)}` : "", limit ? now.seconds / limit : 0);
  }

  async function recordAndReview() {
    take = await recorded(take, showProgress);
    const envelope = claim.isHeld && (await envelopeOf(take));
    if (!claim.isHeld) return null;
    const samples = await new Promise((resolve) => {
      shown = takeReview(take, envelope, claim, resolve);
      stage.show(shown.parts);
      lendKeys(shown.keys);
      shown.focus();
    });
    return samples ? outcome(samples) : "Nothing was saved.";
  }

  async function run() {
    stage.begin(stopButton(stop));
    stage.prompt("One moment", "…", { isRecording: false });
    take = await (opening ?? startTake({ kind: "long", seconds, label, names: [speaker, ...words] }));
    claim = claimTake(take, { speaker, words, seconds, cuts, board_features: boardFeatures });
    try {
      return await Promise.race([claim.lost, recordAndReview()]);
    } finally {
      claim.release();
      lendKeys(null);
    }
  }
  return { finished: run(), stop, rename };
}
