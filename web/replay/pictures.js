// The open replay's tiles: one set for the audio, and one for each lane's scores. The bus hears "replay-tile".
import { emit, on } from "../core/bus.js";
import { replayPath, session } from "./session.js";
import { Tiles } from "./tiles.js";

const sets = new Map();

// A square root keeps a quiet word and the room's noise visible beside a loud word.
const compressed = (sample) => (sample === null ? NaN : Math.sign(sample) * Math.sqrt(Math.abs(sample)));

function prepareAudio({ min, max, features, is_log_mel: isLogMel }) {
  const envelope = Float32Array.from(min.flatMap((least, index) => [compressed(least), compressed(max[index])]));
  const rows = features?.find(Boolean)?.length ?? 0;
  const values = new Float32Array(min.length * rows).fill(NaN);
  features?.forEach((column, index) => column?.length === rows && values.set(column, index * rows));
  return { envelope, rows, values, isLogMel };
}

function prepareScores(answer) {
  const curve = (scores) => Float32Array.from(scores, (score) => score ?? NaN);
  return { curves: new Map(Object.entries(answer).map(([label, scores]) => [label, curve(scores)])) };
}

/** Thresholds change no score, so a lane keeps its tiles while they move. */
const laneKey = ({ id, trial }) => JSON.stringify([id, trial.engine, trial.model, trial.gain_db, trial.arithmetic]);

function tilesOf(key, rest, prepare) {
  const onload = () => emit("replay-tile");
  if (!sets.has(key))
    sets.set(key, new Tiles({ path: replayPath(rest), seconds: session.replay.seconds, prepare, onload }));
  return sets.get(key);
}

export const audioTiles = () => tilesOf("audio", "/picture", prepareAudio);
export const scoreTiles = (lane) => tilesOf(laneKey(lane), `/lanes/${lane.id}/scores`, prepareScores);

on("replay", (isOther) => {
  const kept = isOther ? [] : ["audio", ...(session.replay?.lanes.map(laneKey) ?? [])];
  for (const [key, tiles] of sets) {
    if (kept.includes(key)) continue;
    tiles.close();
    sets.delete(key);
  }
});
