/** Keeps the items' order, and starts a new batch whenever the next would take one past `most`. */
export function inBatches<T>(items: T[], sizeOf: (item: T) => number, most: number): T[][] {
  const batches: T[][] = [];
  let room = -1;
  for (const item of items) {
    const size = sizeOf(item);
    if (size > room) {
      batches.push([]);
      room = most;
    }
    batches.at(-1)?.push(item);
    room -= size;
  }
  return batches;
}
