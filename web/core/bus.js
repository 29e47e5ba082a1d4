// Every message of /ws/events is emitted under its `type`, after core/state.js has taken it in. The page adds:
//   connection          `state.online` changed
//   stream              the plots follow another stream, model or run of the server, and start afresh
//   stalled             `state.stalled` has gained an entry
//   history             `state.detections` was replaced
//   browser-microphone  `browserMicrophone` changed
//   theme, page
const listeners = new Map();

/** Returns a function that stops listening. */
export function on(type, listener) {
  if (!listeners.has(type)) listeners.set(type, new Set());
  listeners.get(type).add(listener);
  return () => listeners.get(type).delete(listener);
}

export function onAny(types, listener) {
  for (const type of types) on(type, listener);
}

export function emit(type, detail) {
  for (const listener of listeners.get(type) ?? []) {
    try {
      listener(detail);
    } catch (error) {
      // One broken panel must not freeze the others.
      reportError(error);
    }
  }
}
