// A phone as the microphone: the code that it scans, and the one tap that it then needs.
import { browserMicrophone, startBrowserMicrophone } from "../audio/browser-microphone.js";
import { request } from "../core/api.js";
import { on } from "../core/bus.js";
import { h } from "../core/dom.js";
import { icon, iconButton } from "../core/icons.js";
import { notifyError } from "../core/notices.js";
import { state } from "../core/state.js";

const SCANNED = "#microphone";

export function phoneButton() {
  const onclick = () => showCode().catch(notifyError);
  return h("button.quiet", { title: "Use a phone as the microphone", onclick }, "Phone");
}

/** If the code led here. Browsers start audio only after a gesture, and no link may open a microphone by itself. */
export function greetPhone() {
  if (location.hash !== SCANNED) return;
  history.replaceState(null, "", location.pathname + location.search);
  function start() {
    dialog.close();
    startBrowserMicrophone();
  }
  const dialog = showDialog(
    "Be the microphone",
    h("p", {}, "kwscope will listen through this device while this page stays open."),
    h("button.large.primary", { onclick: start, autofocus: true }, icon("microphone"), "Use this microphone"),
    h(
      "p.hint",
      {},
      "If an iPhone stays offline, ",
      h("a", { href: "/api/phone/certificate" }, "install the certificate"),
      ", and turn it on under Settings, General, About, Certificate Trust Settings.",
    ),
  );
  closeWhen(dialog, "browser-microphone", () => browserMicrophone.capture?.isPaused === false);
  const hint = dialog.querySelector(".hint");
  hint.hidden = true;
  request("GET", "/api/phone").then(({ has_certificate: isOwn }) => (hint.hidden = !isOwn), notifyError);
}

// The code holds the token, and the page may be on a projector. So it is fetched at a click, and goes with its dialog.
async function showCode() {
  const { url, qr, other_addresses: others, has_certificate: isOwn } = await request("GET", "/api/phone");
  if (document.querySelector("dialog.phone")) return;
  const title = "A phone as the microphone";
  if (!url) {
    showDialog(
      title,
      h("p", {}, "Start kwscope like this, and a QR code for the phone will be here:"),
      h("code", {}, "kwscope serve --phone"),
    );
    return;
  }
  const dialog = showDialog(
    title,
    h("img", { src: qr, alt: "QR code of this dashboard's address" }),
    h(
      "ol",
      {},
      h("li", {}, `Scan it with a phone in the same network as ${new URL(url).hostname}.`),
      isOwn && h("li", {}, "Go on past the warning: this computer made the certificate itself."),
      h("li", {}, "Tap “Use this microphone”."),
    ),
    others.length > 0 && h("p.hint", {}, `No answer? Start kwscope with --host ${others.join(" or ")}.`),
    h("p.hint", {}, "Whoever scans it can listen and steer. Keep it off the projector."),
  );
  const { run, source_stream: stream } = state.status ?? {};
  const hasJoined = (status) => status.source.kind === "browser" && status.source_stream !== stream;
  closeWhen(dialog, "status", (status) => status.run !== run || hasJoined(status));
}

function showDialog(title, ...content) {
  const dialog = h(
    "dialog.card.phone",
    { "aria-label": title, onclose: () => dialog.remove() },
    h(
      "header",
      {},
      h("h2", {}, title),
      iconButton("close", "Close", () => dialog.close()),
    ),
    content,
  );
  document.body.appendChild(dialog).showModal();
  return dialog;
}

function closeWhen(dialog, type, condition) {
  const stopListening = on(type, (detail) => condition(detail) && dialog.close());
  dialog.addEventListener("close", stopListening);
}
