export const MOST_UPLOAD_MEGABYTES = 64;
export const NO_ANSWER = "kwscope does not answer; check that it is still running";

export class ApiError extends Error {
  /** `status` is 0 when the server did not answer. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Call the server. A Blob is sent as it is, any other body as JSON. Rejects with the server's own explanation. */
export async function request(method, path, body, options = {}) {
  const response = await respond(method, path, body, options);
  if (response.status === 204) return null;
  // The server may stop between an answer's headers and its end.
  return response.json().catch(() => Promise.reject(new ApiError(NO_ANSWER, 0)));
}

/** As `request`, for an answer that is not JSON. */
export async function respond(method, path, body, options = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const content = isJson ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const response = await fetch(path, { method, ...content, ...options }).catch(async () => {
    // A browser fails in the same way when it cannot read the body.
    if (body instanceof Blob && !(await isReadable(body)))
      throw new Error("the file cannot be read; if it is no folder, it has changed since, so choose it again");
    throw new ApiError(NO_ANSWER, 0);
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => null);
  throw new ApiError(withoutPcmFlags(answer?.detail ?? `the server answered ${response.status}`), response.status);
}

/** The page asks for what those flags state; see audio/files.js. */
export const withoutPcmFlags = (text) =>
  text.replace(
    /(name it on the command line and )?state its rate and type, as in --pcm-rate[^)]*\)/,
    "end its name in .pcm and choose it again",
  );

const isReadable = (blob) =>
  blob
    .stream()
    .pipeTo(new WritableStream())
    .then(
      () => true,
      () => false,
    );

export function openSocket(path, query = {}) {
  const url = new URL(path, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  url.search = new URLSearchParams(query);
  return new WebSocket(url);
}

export const chooseSource = (source) => request("PUT", "/api/source", { source });

let modelSwitch = null;

export function chooseModel(name) {
  const answer = request("PUT", "/api/model", { name });
  modelSwitch = answer.catch(() => null);
  return answer;
}

/** It waits for a model that is still loading, or it would change the one that the user has left. */
export async function changeSettings(settings) {
  await modelSwitch;
  return request("PATCH", "/api/settings", settings);
}
