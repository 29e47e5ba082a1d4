// Audio files that the user gives to the page.
import { h } from "../core/dom.js";

const SUFFIXES =
  "wav wave w64 flac ogg oga opus mp3 aif aiff au caf m4a mp4 aac webm weba mka 3gp 3gpp 3g2 amr wma pcm";
const BARE = /\.(pcm|raw)$/i;
const [WAVE_INTEGER, WAVE_FLOAT] = [1, 3];
const SAMPLE_TYPES = {
  "16-bit integer": [WAVE_INTEGER, 2],
  "24-bit integer": [WAVE_INTEGER, 3],
  "32-bit integer": [WAVE_INTEGER, 4],
  "32-bit float": [WAVE_FLOAT, 4],
  "8-bit unsigned": [WAVE_INTEGER, 1],
};

/** For a file input. Browsers count .webm and .3gp as video, so audio/* alone would hide them. */
export const AUDIO_ACCEPT = `audio/*,.${SUFFIXES.replaceAll(" ", ",.")},.raw`;

/** Not for .raw, which a dump of features may be called too. */
export const hasAudioName = ({ name }) => SUFFIXES.split(" ").some((end) => name.toLowerCase().endsWith(`.${end}`));

/** A file that the server can read. Bare PCM gets a WAV header from what the user states, or is null if cancelled. */
export async function withHeader(file) {
  if (!BARE.test(file.name)) return file;
  const start = await file.slice(0, 4).text();
  if (start === "RIFF") return file;
  const format = await askForFormat(file.name);
  if (!format) return null;
  const frameBytes = format.channels * format.width;
  if (file.size % frameBytes)
    throw new Error(`its ${file.size} bytes are no whole number of such samples; check the type and the channels`);
  return new File([waveHeader(format, file.size), file], file.name);
}

function askForFormat(name) {
  const number = (value, min, max) => h("input", { type: "number", value, min, max, required: true });
  const field = (text, control) => h("label.field", {}, h("span.hint", {}, text), control);
  const [rate, channels] = [number(null, 1000, 384000), number(1, 1, 64)];
  const type = h(
    "select",
    {},
    Object.keys(SAMPLE_TYPES).map((text) => h("option", {}, text)),
  );
  const dialog = h(
    "dialog.card.bare-pcm",
    { "aria-label": "Bare PCM" },
    h(
      "form.stack",
      { method: "dialog" },
      h("p", {}, `“${name}” has no header. What does it hold?`),
      field("Sample rate in Hz", rate),
      field("Sample type, little-endian", type),
      field("Channels", channels),
      h("button.primary", { value: "open" }, "Open"),
      h("button", { formnovalidate: true }, "Cancel"),
    ),
  );
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      const [code, width] = SAMPLE_TYPES[type.value];
      resolve(dialog.returnValue ? { rate: rate.valueAsNumber, channels: channels.valueAsNumber, code, width } : null);
    };
  });
}

function waveHeader({ rate, channels, code, width }, size) {
  const [long, short] = [(...values) => Uint32Array.from(values), (...values) => Uint16Array.from(values)];
  const frameBytes = channels * width;
  const format = [short(code, channels), long(rate, rate * frameBytes), short(frameBytes, 8 * width)];
  return new Blob(["RIFF", long(36 + size), "WAVEfmt ", long(16), ...format, "data", long(size)]);
}
