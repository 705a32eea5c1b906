// Times, in milliseconds.

export const now = () => performance.timeOrigin + performance.now();
export const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];

export async function timed(work) {
  const started = now();
  await work();
  return now() - started;
}

export async function samples(count, measure) {
  const found = [];
  for (let round = 0; round < count; round++) found.push(await measure(round));
  return found;
}

/** `measure` gives a time, or a list of them, each of which gets its own median. */
export async function medianOf(count, measure) {
  const found = await samples(count, measure);
  return Array.isArray(found[0]) ? found[0].map((_, nth) => median(found.map((times) => times[nth]))) : median(found);
}
