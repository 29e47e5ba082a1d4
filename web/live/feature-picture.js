import { HeatMap, valueRange } from "../draw/heat-map.js";
import { Strip } from "../draw/strip.js";

// Colours follow the range of what is in view, easing so that they do not flicker.
const EASING = 0.15;
// Without a least span, the faint noise of a silent room would fill the whole ramp.
const LEAST_SPAN = 6;
// Features that are normalised, or lie between 0 and 1, never get that large.
const LEAST_SPAN_OF_LARGEST = 0.5;
const C0_SHARE = 0.13;
const BAND_GAP = 4;

/** The scrolling features. c0, the loudness, dwarfs the other coefficients, so it has a band and scale of its own. */
export class FeaturePicture {
  #map;
  #bands;
  #isStale = true;
  #largest = 0.01;

  constructor(rows, seconds, frontend) {
    const [step, isLogMel] = [frontend.frame_step / frontend.sample_rate, frontend.n_dct === 0];
    const count = frontend.deltas ? Math.min(rows, frontend.n_mfcc) : rows;
    const deltas = count < rows ? " and deltas" : "";
    this.strip = new Strip(rows, step, seconds);
    this.#map = new HeatMap(this.strip.columns, rows);
    this.#bands =
      isLogMel || rows === 1
        ? [{ label: isLogMel ? `mel 1–${count}${deltas}` : "c0", first: 0, end: rows, ramp: "sequential", from: 0, to: 1 }]
        : [
            {
              label: count > 2 ? `c1–c${count - 1}${deltas}` : `c1${deltas}`,
              first: 1,
              end: rows,
              ramp: "diverging",
              from: 0,
              to: 1 - C0_SHARE,
            },
            { label: "c0", first: 0, end: 1, ramp: "sequential", from: 1 - C0_SHARE, to: 1 },
          ];
  }

  /** Add the frames that end at `time`. */
  add(time, frames) {
    this.strip.write(time - frames.length * this.strip.step, frames);
    this.invalidate();
  }

  invalidate() {
    this.#isStale = true;
  }

  /** `box` spans the whole strip. Returns each band's label and top. */
  draw(context, box) {
    if (this.#isStale) this.#bands.forEach((band) => this.#paint(band));
    this.#isStale = false;
    return this.#bands.map((band) => {
      const y = box.y + band.from * box.height + (band.from ? BAND_GAP : 0);
      const height = box.y + band.to * box.height - y;
      this.#map.draw(context, { ...box, y, height }, band);
      return { label: band.label, y, height };
    });
  }

  #paint(band) {
    let { low, high } = valueRange(this.strip.values, this.strip.rows, band);
    this.#largest = Math.max(this.#largest, high, -low);
    const leastSpan = Math.min(LEAST_SPAN, LEAST_SPAN_OF_LARGEST * this.#largest);
    if (band.ramp === "diverging") {
      high = Math.max(leastSpan / 2, 0.7 * Math.max(high, -low));
      low = -high;
    } else {
      high = Math.max(high, low + leastSpan);
    }
    band.low = Math.min(low, (band.low ?? low) * (1 - EASING) + low * EASING);
    band.high = Math.max(high, (band.high ?? high) * (1 - EASING) + high * EASING);
    this.#map.paint(this.strip.values, band);
  }
}
