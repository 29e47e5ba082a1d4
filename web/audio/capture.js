// Raw audio from the browser's microphone.

/** What browsers do to audio for calls, and the model never heard in training. */
export const PROCESSING = {
  autoGainControl: "Gain control",
  echoCancellation: "Echo cancellation",
  noiseSuppression: "Noise suppression",
};

const DENIED =
  "The browser may not use the microphone. Allow it beside the address bar and in the system's privacy settings, then try again.";
const NO_DEVICE = "The browser finds no microphone. Plug one in, then try again.";
const BUSY = "The browser cannot open the microphone. Close other programs that use it, then try again.";
const INSECURE =
  "Browsers give the microphone only to localhost and HTTPS. Open this page as localhost (an SSH tunnel will do), or start kwscope with --phone.";
const EXPLANATIONS = {
  NotAllowedError: DENIED,
  SecurityError: DENIED,
  NotFoundError: NO_DEVICE,
  NotReadableError: BUSY,
  AbortError: BUSY,
};

/**
 * Rejects with an explanation for the user. `onChange` hears when `isPaused` may have changed,
 * and `onEnd` when the device has gone.
 */
export async function openCapture(deviceId, { onBlock, onChange, onEnd }) {
  if (!isSecureContext) throw new Error(INSECURE);
  if (!navigator.mediaDevices || !globalThis.AudioWorkletNode)
    throw new Error("This browser cannot capture audio. Use a newer one.");
  let stream, context;

  function close() {
    stream?.getTracks().forEach((track) => track.stop());
    if (!context) return;
    context.onstatechange = null;
    // It rejects if the browser has closed the context itself.
    context.close().catch(() => {});
  }

  try {
    stream = await openStream(deviceId);
    // No rate option: Firefox refuses to connect a microphone to a context of another rate.
    context = new AudioContext();
    await context.audioWorklet.addModule(new URL("./capture-worklet.js", import.meta.url));
    const node = new AudioWorkletNode(context, "capture", {
      channelCount: 1,
      channelCountMode: "explicit",
      outputChannelCount: [1],
    });
    const source = context.createMediaStreamSource(stream);
    // The node's output is silent, but not every browser runs a node that leads nowhere.
    source.connect(node).connect(context.destination);
    node.port.onmessage = ({ data }) => context.state === "running" && onBlock(data);
    const [track] = stream.getAudioTracks();
    context.onstatechange = onChange;
    track.onended = onEnd;
    return {
      // Held so that it is not collected while it plays.
      source,
      name: track.label || "Browser microphone",
      rate: Math.round(context.sampleRate),
      granted: track.getSettings(),
      // "suspended" until the first click, or on iOS "interrupted" by a call.
      get isPaused() {
        return context.state !== "running";
      },
      // If it is refused, the context stays paused and the page goes on saying so.
      resume: () => context.resume().catch(() => {}),
      close,
    };
  } catch (error) {
    close();
    throw new Error(EXPLANATIONS[error.name] ?? `The browser's microphone failed: ${error.message}`, { cause: error });
  }
}

/** Names are known only once the microphone has been allowed. */
export async function captureDevices() {
  const devices = (await navigator.mediaDevices?.enumerateDevices()) ?? [];
  return devices.filter(({ kind, label }) => kind === "audioinput" && label);
}

async function openStream(deviceId) {
  const raw = Object.fromEntries(Object.keys(PROCESSING).map((name) => [name, false]));
  try {
    return await navigator.mediaDevices.getUserMedia({
      audio: deviceId ? { ...raw, deviceId: { exact: deviceId } } : raw,
    });
  } catch (error) {
    // The device that was chosen last time may have gone.
    if (deviceId && ["OverconstrainedError", "NotFoundError"].includes(error.name)) return openStream(null);
    throw error;
  }
}
