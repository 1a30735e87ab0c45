const digits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
export const figure = (value) =>
  value >= 100 ? Math.round(value).toLocaleString('en') : digits.format(value);

export function note(text) {
  console.log(`  ${text}`);
}

/** Prints one target's line. A miss makes the run exit with 1. */
export function verdict(measure, figures, target, met) {
  console.log(`${met ? 'met   ' : 'MISSED'} ${measure}: ${figures} (target: ${target})`);
  if (!met) process.exitCode = 1;
}

/** Compares by the ratio of ours to the peer's. */
export function compare(measure, { ours, peer, theirs, unit, atMost = Infinity, atLeast = 0 }) {
  const ratio = ours / theirs;
  const figures = `Slipway ${figure(ours)} ${unit}, ${peer} ${figure(theirs)} ${unit}, ratio ${figure(ratio)}`;
  const target = atMost === Infinity ? `at least ${atLeast}` : `at most ${figure(atMost)}`;
  verdict(measure, figures, target, ratio <= atMost && ratio >= atLeast);
}

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

export const median = (values) => percentile(values, 0.5);

export function countsOf(words) {
  const counts = new Map();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  return [...counts].sort(([a, m], [b, n]) => n - m || a.localeCompare(b));
}

export function callProfile(calls, per = 1) {
  const counts = countsOf(calls.map(({ action }) => action));
  return counts.map(([action, count]) => `${action} ${figure(count / per)}`).join(', ');
}
