import { parentPort, workerData } from 'node:worker_threads';
import { runSchedule } from './schedule.ts';
import { BrokenPromise } from './scheduler.ts';

const { definitions, functions, seeds, trace, mostFailures, wanted } = workerData;
const handlers = {};
for (const name of functions) handlers[name] = (await import(`../../../functions/${name}.ts`)).handler;

const result = { figures: [], failures: [], lines: [] };
for (const seed of seeds) {
  try {
    const onLine = trace ? (line) => result.lines.push(line) : undefined;
    result.figures.push(...(await runSchedule(seed, { definitions, handlers }, onLine)));
  } catch (error) {
    const broken = error instanceof BrokenPromise ? error.message : error.stack;
    // A missing safeguard can also break another promise than the one that it is there for.
    if (wanted && !wanted.test(broken)) continue;
    if (result.failures.push({ seed, broken }) === mostFailures) break;
  }
}
parentPort.postMessage(result);
