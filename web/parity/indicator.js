import { onAny } from "../core/bus.js";
import { h, setText } from "../core/dom.js";
import { state } from "../core/state.js";

/** Whether the board's live features are the host's. It shows only while the board sends them. */
export function parityIndicator() {
  const element = h("a.badge.dot.live-parity", { href: "#/parity", hidden: true });
  onAny(["link", "status", "connection"], () => {
    const parity = state.status?.board?.state === "connected" && state.link?.parity;
    element.hidden = !parity;
    setText(element, parity ? `Features ${parity.match ? "match" : "differ"}: ${Math.round(parity.snr_db)} dB` : "");
    element.classList.toggle("good", Boolean(parity?.match));
    element.classList.toggle("bad", Boolean(parity && !parity.match));
  });
  return element;
}
