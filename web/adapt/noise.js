// Recording the room through the running source. The take is stored as a sample of background noise.
import { editorName, longTakes } from "../collect/claims.js";
import { counted, NOISE } from "../collect/samples.js";
import { dropTake, keepTake, recorded, reviseTake, startTake, stopTake } from "../collect/takes.js";
import { card, fill, h, setText } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { notify, notifyError } from "../core/notices.js";
import { sourceSummary } from "../live/source-summary.js";

const SECONDS = 20;
const EDITOR = editorName("adapt");

export function noiseCard() {
  const button = h("button", { onclick: toggle });
  const held = h("p.hint", { role: "status" });
  let [take, isBusy] = [null, false];

  function label(picture, text) {
    fill(button, icon(picture), text);
  }

  async function record(opening) {
    [isBusy, button.disabled] = [true, true];
    await follow(opening).catch(notifyError);
    [take, isBusy, button.disabled] = [null, false, false];
    label("noise", "Record noise");
  }

  async function follow(opening) {
    take = await opening;
    await reviseTake(take, { editor: EDITOR, seconds: SECONDS });
    button.disabled = false;
    take = await recorded(take, ({ seconds }) => label("stop", `Stop (${Math.floor(seconds)} of ${SECONDS} s)`));
    button.disabled = true;
    if (take.review.editor !== EDITOR) return notify("The noise was opened on a Collect page; keep it there.");
    if (take.seconds >= take.clip_seconds) return keepTake(take, { label: NOISE });
    await dropTake(take);
    throw new Error(`under ${take.clip_seconds} s of noise was recorded, so none was saved; record for longer`);
  }

  function toggle() {
    if (take) stopTake(take).catch(notifyError);
    else record(startTake({ kind: "long", seconds: SECONDS, label: NOISE }));
  }

  // The recording outlives a reload of the page.
  async function resume() {
    const own = (await longTakes()).findLast(({ review }) => review?.editor === EDITOR);
    if (own && !isBusy) record(own);
  }

  function show(noises, talks) {
    const advice = talks ? "" : " A few minutes of talk, from the Collect page, keep false alarms down.";
    setText(held, `${counted(noises, "recording")} of noise, ${talks} of talk.${advice}`);
  }

  label("noise", "Record noise");
  resume();
  const about = h("p", {}, `${SECONDS} seconds of the place where the demo runs, with nobody saying a keyword.`);
  return { element: card("room", "1. Record the room", null, about, sourceSummary(), button, held), show };
}
