// What a card's small chart and a sensor's large one both need of a trend.

// The runs of points that a line may join. It breaks at a gap, and where there was no estimate.
export function stretchesOf(points) {
  const stretches = [[]];
  for (const point of points) {
    if (point.after_gap || point.estimate === null) stretches.push([]);
    if (point.estimate !== null) stretches.at(-1).push(point);
  }
  return stretches.filter((stretch) => stretch.length);
}

// The lowest and highest value to draw. A result that was not learned does not widen it, or one
// slip would flatten the whole chart. Nor does a limit that is far away.
export function scaleOf({ points, results }, limits) {
  const learned = results.filter((result) => result.standing === "learned");
  const bands = points.flatMap((point) => [point.low, point.high]).filter(Number.isFinite);
  const values = [...bands, ...(bands.length ? learned : results).map((result) => result.value)];
  if (!values.length) return null;
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const reach = high - low || Math.abs(high) / 10 || 1;
  const near = limits.filter((limit) => limit !== null && limit > low - reach && limit < high + reach);
  return [Math.min(low, ...near) - reach / 12, Math.max(high, ...near) + reach / 12];
}

// Fetches a trend again when its sensor has changed or its time axis has moved on. The longer a
// fetch takes, the more seldom it is made.
export function pacing() {
  let shown, finished = -Infinity, took = 0, isRunning = false;
  return async (revision, fetchAndDraw) => {
    const started = performance.now(), waited = started - finished;
    if (isRunning || waited < (revision === shown ? Math.max(30_000, 100 * took) : 10 * took)) return;
    isRunning = true;
    try {
      await fetchAndDraw();
      shown = revision;
      finished = performance.now();
      took = finished - started;
    } finally {
      isRunning = false;
    }
  };
}
