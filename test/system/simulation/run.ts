import { once } from 'node:events';
import { mkdir, mkdtemp, readFile, rm } from 'node:fs/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import { build } from 'esbuild';
import { functions, resources } from '../../support/template.ts';
import { SABOTAGE } from './sabotage.ts';

export const WORKER = 'test/system/simulation/worker.ts';
const root = fileURLToPath(new URL('../../..', import.meta.url));

const [task, review] = resources('StepFunctions::StateMachine').map((machine) => JSON.parse(machine.DefinitionString));
const stack = { definitions: { task, review }, functions: Object.keys(functions()) };

/** The real handlers in one bundle, where a Lambda's `runtime` is its simulated services. */
async function bundle(entry, outfile, sabotage) {
  const [file, safeguard, replacement] = SABOTAGE[sabotage] ?? [];
  async function load({ path }) {
    if (path.endsWith('shared/services/services.ts'))
      return { contents: 'export const connect = (services) => services;' };
    const source = (await readFile(path, 'utf8')).replaceAll('import.meta.url', JSON.stringify(pathToFileURL(path)));
    if (!file || !path.endsWith(file)) return { contents: source, loader: 'ts' };
    if (!safeguard.test(source)) throw new Error(`${file} no longer holds ${safeguard}`);
    return { contents: source.replace(safeguard, replacement), loader: 'ts' };
  }
  const plugins = [{ name: 'simulate', setup: ({ onLoad }) => onLoad({ filter: /\.ts$/ }, load) }];
  await build({
    entryPoints: [`${root}${entry}`],
    outfile,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    plugins,
  });
}

/** Bundles `entry` with the handlers. `work` gets a function that runs it in a thread, and gives what that posts. */
export async function withBundle(entry, sabotage, work) {
  // Inside node_modules, so that the bundle finds its dependencies.
  await mkdir(`${root}node_modules/.cache`, { recursive: true });
  const folder = await mkdtemp(`${root}node_modules/.cache/simulation-`);
  try {
    await bundle(entry, `${folder}/worker.mjs`, sabotage);
    return await work(async (data) => {
      const [result] = await once(new Worker(`${folder}/worker.mjs`, { workerData: { ...stack, ...data } }), 'message');
      return result;
    });
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** Runs `count` schedules from `first` on, `step` apart. Gives the totals, and the seeds that broke a promise. */
export async function simulate({ first = 0, count, step = 1, threads = 1, sabotage, trace = false, mostFailures = 1 }) {
  const all = Array.from({ length: count }, (_, index) => first + index * step);
  const shares = await withBundle(WORKER, sabotage, (runWorker) =>
    Promise.all(
      Array.from({ length: threads }, (_, thread) =>
        runWorker({ seeds: all.filter((_, index) => index % threads === thread), trace, mostFailures }),
      ),
    ),
  );
  const totals = {};
  for (const [name, number] of shares.flatMap(({ figures }) => figures.flatMap(Object.entries)))
    totals[name] = (totals[name] ?? 0) + number;
  return {
    totals,
    failures: shares.flatMap(({ failures }) => failures),
    lines: shares.flatMap(({ lines }) => lines),
  };
}
