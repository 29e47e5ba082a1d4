// Pictures of a recording come in aligned tiles. Each level has columns twice as long as the one below.
import { request } from "../core/api.js";
import { restore } from "./session.js";

export const COLUMNS = 512;
const FINEST_STEP = 0.0005;
const MOST_TILES = 96;
const MOST_REQUESTS = 2;
const RETRY_MS = 2000;

const stepOf = (level) => FINEST_STEP * 2 ** level;
const secondsOf = (level) => COLUMNS * stepOf(level);
const levelFor = (step) => Math.max(0, Math.ceil(Math.log2(step / FINEST_STEP)));
const keyOf = (level, index) => `${level} ${index}`;

export class Tiles {
  #options;
  #top;
  /** By key, the least recently drawn first. */
  #held = new Map();
  #asked = new Set();
  /** For each plot, the tiles that its last frame wanted. What has scrolled away is thus never asked for. */
  #wishes = new Map();
  #isClosed = false;

  /** `prepare(answer)` makes a tile's content, and `onload()` hears that one has come. */
  constructor(options) {
    this.#options = options;
    this.#top = levelFor(options.seconds / COLUMNS);
  }

  /** The one tile that spans the recording, once it has come. */
  get whole() {
    return this.#held.get(keyOf(this.#top, 0));
  }

  /** Call `paint(tile, box)` across `scale`, with a clipped coarser tile wherever the right one has yet to come. */
  draw(context, scale, paint) {
    const level = Math.min(this.#top, levelFor(scale.secondsPerPixel));
    const length = secondsOf(level);
    const [first, last] = [Math.floor(scale.start / length), Math.ceil(scale.stop / length) - 1];
    const wanted = [[this.#top, 0]];
    for (let index = first; index <= last; index++) {
      wanted.push([level, index]);
      const tile = this.#best(level, index);
      if (!tile) continue;
      const [left, right] = [index, index + 1].map((edge) => Math.round(scale.x(edge * length)));
      context.save();
      context.beginPath();
      context.rect(left, 0, right - left, context.canvas.height);
      context.clip();
      const x = scale.x(tile.start);
      const width = (COLUMNS * tile.step) / scale.secondsPerPixel;
      const columnAt = (place) => ((place - x) / width) * COLUMNS;
      const from = Math.max(0, Math.floor(columnAt(Math.max(0, left))) - 1);
      const to = Math.min(COLUMNS, Math.ceil(columnAt(Math.min(scale.width, right))) + 1);
      paint(tile, { x, width, from, to });
      context.restore();
    }
    this.#wishes.set(context, [...wanted, [level, last + 1], [level, first - 1]]);
    this.#ask();
  }

  /** Whether the last frame on `context` had every tile that it wanted. */
  isSharp(context) {
    return this.#wishes.get(context).every((wish) => !this.#lacks(...wish));
  }

  close() {
    this.#isClosed = true;
  }

  #lacks(level, index) {
    return index >= 0 && index * secondsOf(level) < this.#options.seconds && !this.#held.has(keyOf(level, index));
  }

  #best(level, index) {
    for (; level <= this.#top; level++, index >>= 1) {
      const key = keyOf(level, index);
      const tile = this.#held.get(key);
      if (!tile) continue;
      this.#held.delete(key);
      this.#held.set(key, tile);
      return tile;
    }
    return null;
  }

  #ask() {
    for (const [level, index] of [...this.#wishes.values()].flat()) {
      if (this.#isClosed || this.#asked.size >= MOST_REQUESTS) return;
      const key = keyOf(level, index);
      if (this.#lacks(level, index) && !this.#asked.has(key)) this.#load(key, index * secondsOf(level), stepOf(level));
    }
  }

  async #load(key, start, step) {
    const { path, prepare, onload } = this.#options;
    this.#asked.add(key);
    try {
      const answer = await request("GET", `${path}?${new URLSearchParams({ start, step, columns: COLUMNS })}`);
      this.#held.set(key, { start, step, ...prepare(answer) });
      const stalest = [...this.#held.keys()].find((other) => other !== keyOf(this.#top, 0));
      if (this.#held.size > MOST_TILES) this.#held.delete(stalest);
    } catch (error) {
      if (error.status === undefined) reportError(error);
      if (error.status === 404 && !this.#isClosed) restore();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    this.#asked.delete(key);
    // The frame that this brings asks for the next tiles, so a hidden page asks for none.
    if (!this.#isClosed) onload();
  }
}
