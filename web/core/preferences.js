// Choices that belong to this browser. Where storage is blocked, they last until the page is closed.
const unsaved = new Map();

/** With "sessionStorage" as `storage`, a choice belongs to this tab. */
export function recall(name, storage = "localStorage") {
  try {
    return unsaved.get(name) ?? window[storage].getItem(`kwscope.${name}`);
  } catch {
    return null;
  }
}

export function remember(name, value, storage = "localStorage") {
  try {
    window[storage].setItem(`kwscope.${name}`, value);
  } catch {
    unsaved.set(name, value);
  }
}
