import { h } from "./dom.js";
import { notify, notifyError } from "./notices.js";

const SETTLE_MS = 500;

/**
 * A range input for a value that the server owns. `send(value)` returns a promise, and one is under way at a time.
 * `show(value)` gives it the server's value, which waits while the user is moving the slider.
 */
export function serverSlider({ label, min, max, step, format, send }) {
  const input = h("input", { type: "range", min, max, step, "aria-label": label, oninput: move });
  const output = h("span.value", { "aria-hidden": "true" });
  let serverValue = min;
  let wanted = null;
  let sending = false;
  let settling = null;
  /** The name under which the next value that the server takes is shown as a notice. */
  let announced = null;

  function display(value) {
    input.value = value;
    input.setAttribute("aria-valuetext", format(value));
    output.textContent = format(value);
  }

  function confirm(value) {
    if (announced) notify(`${announced} ${format(value)}`, { key: label });
  }

  function refuse(error) {
    wanted = null;
    display(serverValue);
    notifyError(error, label);
  }

  async function move() {
    wanted = input.valueAsNumber;
    display(wanted);
    if (sending) return;
    sending = true;
    clearTimeout(settling);
    while (wanted !== null) {
      const value = wanted;
      wanted = null;
      await send(value).then(() => confirm(value), refuse);
    }
    [sending, announced] = [false, null];
    settling = setTimeout(() => {
      settling = null;
      display(serverValue);
    }, SETTLE_MS);
  }

  return {
    input,
    output,
    show(value) {
      serverValue = value;
      if (!sending && settling === null) display(value);
    },
    /** Move by `amount` as the user would. Once the server has the new value, a notice gives it under `name`. */
    nudge(amount, name) {
      input.value = input.valueAsNumber + amount;
      announced = name;
      move();
    },
  };
}

/** A slider under its name and value. */
export function sliderField(name, slider) {
  return h("label.field", {}, h("span.field-name", {}, name, slider.output), slider.input);
}
