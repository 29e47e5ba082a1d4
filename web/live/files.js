// Playing an audio file that was chosen, or dropped on the live page.
import { AUDIO_ACCEPT, withHeader } from "../audio/files.js";
import { MOST_UPLOAD_MEGABYTES, request } from "../core/api.js";
import { h } from "../core/dom.js";
import { acceptDrops } from "../core/drops.js";
import { notifyError } from "../core/notices.js";

export function filePicker() {
  const input = h("input", { type: "file", accept: AUDIO_ACCEPT, hidden: true });
  input.onchange = () => {
    if (input.files.length) play([...input.files]).catch(notifyError);
    input.value = "";
  };
  return input;
}

export function acceptDroppedFiles() {
  acceptDrops("live", { invitation: "Drop an audio file to play it", take: play });
}

async function play([file, ...others]) {
  if (others.length) throw new Error(`that is ${others.length + 1} files; drop one at a time`);
  try {
    if (file.size > MOST_UPLOAD_MEGABYTES * 1e6)
      throw new Error(`it is over ${MOST_UPLOAD_MEGABYTES} MB; start kwscope with --source file:PATH`);
    const audio = await withHeader(file);
    if (audio) await request("POST", `/api/source/file?${new URLSearchParams({ name: file.name })}`, audio);
  } catch (error) {
    throw new Error(`Cannot play “${file.name}”: ${error.message}`, { cause: error });
  }
}
