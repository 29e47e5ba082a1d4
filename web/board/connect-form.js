import { request } from "../core/api.js";
import { fill, h, whenChanged } from "../core/dom.js";
import { notifyError } from "../core/notices.js";
import { onStatus } from "../core/state.js";

const BAUDS = [9600, 57600, 115200, 230400, 460800, 500000, 921600, 1000000, 1152000, 2000000, 3000000];
const USUAL_RATE = 16000;
const FIRMWARE = {
  "": "kwscope link, or recognise",
  gap9: "GAP9 keyword application",
  greenwaves: "GreenWaves demo",
  "micro-speech": "micro_speech",
  "edge-impulse": "Edge Impulse",
  pcm: "Raw 16-bit PCM",
  decimal: "Decimal lines",
};

const option = (value, text) => h("option", { value }, text);
const baudOption = (baud) => option(baud, baud.toLocaleString("en"));
const field = (name, control) => h("label.field", {}, h("span.hint", {}, name), control);

export function connectForm() {
  const port = h("select", { "aria-label": "Port", onfocus: refresh, onchange: choosePort });
  const baud = h(
    "select",
    {},
    option("", "The firmware's usual"),
    option("auto", "Find it"),
    BAUDS.map(baudOption),
  );
  const firmware = h(
    "select",
    {},
    Object.entries(FIRMWARE).map(([value, text]) => option(value, text)),
  );
  const rate = h("input", { type: "number", min: 1000, max: 384000, value: USUAL_RATE, required: true });
  const microphone = h("input", { type: "checkbox", checked: true });
  const submit = h("button", { type: "submit", disabled: true }, "Connect");

  let offers = [];
  let chosen = null;
  let isEdited = false;

  const showSettings = whenChanged((offer) => {
    const wanted = String(offer?.baud ?? "");
    if (![...baud.options].some(({ value }) => value === wanted)) baud.append(baudOption(offer.baud));
    [baud.value, firmware.value, rate.value] = [wanted, offer?.firmware ?? "", offer?.rate ?? USUAL_RATE];
  });
  const showPorts = whenChanged((ports) =>
    fill(
      port,
      h("option", { value: "", disabled: true }, "Choose a port…"),
      ports.map((offer) => option(offer.port, [offer.port, offer.description].filter(Boolean).join(" – "))),
    ),
  );

  function show() {
    const offer = offers.find(({ port }) => port === chosen) ?? offers.find(({ suggested }) => suggested);
    showPorts(offers);
    port.value = offer?.port ?? "";
    submit.disabled = !offer;
    // What the user has set stands, until it has been used.
    if (!isEdited) showSettings(offer);
  }

  function choosePort() {
    chosen = port.value;
    show();
  }

  async function refresh() {
    const ports = await request("GET", "/api/board/ports").catch(() => null);
    offers = ports ?? offers;
    show();
  }

  async function connect(event) {
    event.preventDefault();
    submit.disabled = true;
    await request("PUT", "/api/board", {
      port: port.value,
      baud: Number(baud.value) || baud.value || null,
      firmware: firmware.value || null,
      rate: rate.valueAsNumber,
      microphone: microphone.checked,
    }).then(() => (isEdited = false), notifyError);
    await refresh();
  }

  const refreshWhenChanged = whenChanged(refresh);
  onStatus(({ run, board }) => refreshWhenChanged(run, Boolean(board)));
  return h(
    "form.stack",
    { onsubmit: connect },
    h("div.port-choice", {}, port, submit),
    h(
      "details",
      { oninput: () => (isEdited = true) },
      h("summary", {}, "Baud rate and firmware"),
      h(
        "div.stack",
        {},
        field("Baud rate", baud),
        field("Firmware", firmware),
        field("Sample rate of PCM or decimal lines", rate),
        h("label.hint", {}, microphone, " Listen to its microphone"),
      ),
    ),
  );
}
