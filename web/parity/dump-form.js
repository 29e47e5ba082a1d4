// A dump, its audio, and how its numbers are to be read.
import { hasAudioName, withHeader } from "../audio/files.js";
import { MOST_UPLOAD_MEGABYTES, withoutPcmFlags } from "../core/api.js";
import { h, setText } from "../core/dom.js";
import { acceptDrops } from "../core/drops.js";

const RAW_TYPES = ["float32", "float16", "float64", "int16", "int32", "int8", "uint8", "float32be", "int16be"];
const DTYPES = ["float32", "float16", "bfloat16", "fix16", "fix32_scal", "cmsis_q15", "cmsis_q31", "kws_fixed"];
// By the name that the route gives each; the command's flag has a dash for the underscore.
const FIELD_NAMES = { key: "Key", raw_type: "Raw type", q: "Fraction bits", offset: "Offset", dtype: "Arithmetic" };

/** The server words its advice for the command line. */
export function inPageTerms(text) {
  const flags = /--(key|raw-type|q|offset|dtype)\b(?: ('[^']*'|[\w-]*\d\w*))?/g;
  return withoutPcmFlags(text).replace(flags, (_, flag, value) => {
    const field = `the ${FIELD_NAMES[flag.replace("-", "_")]} field`;
    return value ? `${value.replaceAll("'", "")} in ${field}` : field;
  });
}

/** `send(query, body)` starts a comparison, `onChange` hears of new input that was not sent, and `refuse` of errors. */
export function dumpForm({ send, onChange, refuse }) {
  const fields = {
    key: h("input", { type: "text", maxlength: 255, placeholder: "mfcc, or #2" }),
    raw_type: menu("Find it", RAW_TYPES),
    q: h("input", { type: "number", min: -31, max: 31, placeholder: "Find them" }),
    offset: h("input", { type: "number", placeholder: "Find it" }),
    dtype: menu("The model's", DTYPES),
  };
  const picker = h("input", { type: "file", multiple: true, hidden: true, "aria-label": "A dump and its audio" });
  const choose = h("button", { type: "button", onclick: () => picker.click() }, "Choose a dump");
  const again = h("button", { type: "submit", hidden: true }, "Compare again");
  const audioHint = h("span.hint");
  const clear = h("button", { type: "button", onclick: () => useAudio(null), hidden: true }, "Clear the audio");
  let [dump, audio, isEdited] = [null, null, false];

  function show() {
    setText(audioHint, `Dumps are compared with ${audio ? audio.name : "the probe"}.`);
    clear.hidden = !audio;
    again.hidden = !dump;
    again.title = dump?.name ?? "";
  }

  function useAudio(file) {
    audio = file;
    show();
    onChange();
  }

  async function take(files) {
    const { sounds, dumps } = sorted(files);
    if (dumps.length > 1) throw new Error("that is more than one dump; drop one at a time");
    if (sounds.length > 1) throw new Error("that is more than one audio file; drop the one that the dump was made of");
    if (sounds.length) {
      const sound = await withHeader(sounds[0]);
      if (!sound) return;
      useAudio(sound);
    }
    if (!dumps.length) return;
    // What was stated for one file would misread another.
    if (dump && dump.name !== dumps[0].name && !isEdited) element.reset();
    [dump] = dumps;
    show();
    await compare();
  }

  async function compare() {
    const body = new Blob([audio ?? "", dump]);
    if (body.size > MOST_UPLOAD_MEGABYTES * 1e6)
      throw new Error(`that is over ${MOST_UPLOAD_MEGABYTES} MB; dump one clip, and give only that clip's audio`);
    const query = new URLSearchParams({ name: dump.name, audio_bytes: audio?.size ?? 0, audio_name: audio?.name ?? "" });
    for (const [name, { value }] of Object.entries(fields)) if (value.trim()) query.set(name, value.trim());
    isEdited = false;
    await send(query, body);
  }

  picker.onchange = () => {
    take([...picker.files]).catch(refuse);
    picker.value = "";
  };
  acceptDrops("parity", { invitation: "Drop a dump, its audio, or both", take, refuse });

  const probe = h("a", { href: "/api/parity/probe", download: true }, "this probe");
  const element = h(
    "form.way.drop-zone",
    {
      onsubmit: (event) => {
        event.preventDefault();
        if (dump) compare().catch(refuse);
      },
    },
    choose,
    picker,
    h("p", {}, "Or drop a dump here with its audio, or a dump of ", probe, " alone."),
    h("p.hint", {}, "NumPy, CSV, a C array, raw binary or a console log."),
    audioHint,
    clear,
    h(
      "div.dump-fields",
      { oninput: () => (isEdited = true) },
      Object.entries(fields).map(([name, field]) => h("label.field", {}, h("span.hint", {}, FIELD_NAMES[name]), field)),
    ),
    again,
  );
  show();
  return { element, setBusy: (isBusy) => (choose.disabled = again.disabled = isBusy) };
}

function menu(unstated, names) {
  return h(
    "select",
    {},
    h("option", { value: "" }, unstated),
    names.map((name) => h("option", {}, name)),
  );
}

/** A .raw file is a dump, unless another comes with it. */
function sorted(files) {
  const isRaw = ({ name }) => /\.raw$/i.test(name);
  const hasOtherDump = files.some((file) => !hasAudioName(file) && !isRaw(file));
  const sounds = files.filter((file) => hasAudioName(file) || (isRaw(file) && hasOtherDump));
  return { sounds, dumps: files.filter((file) => !sounds.includes(file)) };
}
