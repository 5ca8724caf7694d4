import { parentPort, workerData } from 'node:worker_threads';
import { runSchedule } from './schedule.ts';
import { BrokenPromise } from './scheduler.ts';

const { definitions, functions, seeds, trace, mostFailures } = workerData;
const handlers = {};
for (const name of functions) handlers[name] = (await import(`../../../functions/${name}.ts`)).handler;

const result = { figures: [], failures: [], lines: [] };
for (const seed of seeds) {
  try {
    const onLine = trace ? (line) => result.lines.push(line) : undefined;
    result.figures.push(...(await runSchedule(seed, { definitions, handlers }, onLine)));
  } catch (error) {
    if (
      result.failures.push({ seed, broken: error instanceof BrokenPromise ? error.message : error.stack }) ===
      mostFailures
    )
      break;
  }
}
parentPort.postMessage(result);
