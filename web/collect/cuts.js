// A take's cuts and their labels, as plain data. A label changes only when the user asks for that.

/** `cuts` go to the server as a review's, and come back from it as `saved`. */
export function cutList(take, words, saved) {
  const within = (start) => Math.max(0, Math.min(start, take.seconds - take.clip_seconds));
  const dealt = (turn) => (words.length ? { turn: turn % words.length, label: words[turn % words.length] } : {});
  const fresh = (start, suggested) => ({ start, label: "", typed: false, turn: null, suggested, suggested_at: start });
  const cuts = saved ?? take.cuts.map(({ start, heard }, index) => ({ ...fresh(start, heard), ...dealt(index) }));
  const leftOut = [];
  const turnAfter = (before) => ((before.findLast(({ turn }) => turn !== null)?.turn ?? -1) + 1) % words.length;
  const turnDue = (cut) => turnAfter(cuts.slice(0, cuts.indexOf(cut)));

  function insert(cut) {
    cuts.push(cut);
    cuts.sort((one, other) => one.start - other.start);
    return cut;
  }

  return {
    cuts,
    hasGap: ({ start }) => take.gaps.some((gap) => gap.start < start + take.clip_seconds && start < gap.stop),
    add(start) {
      const cut = insert(fresh(within(start), null));
      return Object.assign(cut, dealt(turnDue(cut)));
    },
    /** A suggestion outlasts a nudge, but not a move onto other audio. */
    move(cut, start) {
      cut.start = within(start);
      if (Math.abs(cut.start - cut.suggested_at) > take.clip_seconds / 2) cut.suggested = null;
    },
    suggest(cut, heard) {
      if (cut.suggested === null) Object.assign(cut, { suggested: heard, suggested_at: cut.start });
    },
    type(cut, label) {
      const isTyped = (word) => word.toLowerCase() === label.toLowerCase();
      const turn = isTyped(words[cut.turn] ?? "") ? cut.turn : words.findIndex(isTyped);
      Object.assign(cut, { label, typed: true, turn: turn < 0 ? cut.turn : turn });
    },
    leaveOut: (cut) => leftOut.push(...cuts.splice(cuts.indexOf(cut), 1)),
    canBringBack: () => leftOut.length > 0,
    bringBack: () => insert(leftOut.pop()),
    /** The word that would follow the cut before, where this one has another. */
    wordDue: (cut) => (cut.turn === null || cut.typed || cut.turn === turnDue(cut) ? null : words[turnDue(cut)]),
    dealFrom(first) {
      for (const cut of cuts.slice(cuts.indexOf(first))) if (!cut.typed) Object.assign(cut, dealt(turnDue(cut)));
    },
  };
}
