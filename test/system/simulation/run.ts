import { once } from 'node:events';
import { mkdir, mkdtemp, readFile, rm } from 'node:fs/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import { build } from 'esbuild';
import { functions, resources } from '../../support/template.ts';

const root = fileURLToPath(new URL('../../..', import.meta.url));

const [task, review] = resources('StepFunctions::StateMachine').map((machine) => JSON.parse(machine.DefinitionString));
const stack = { definitions: { task, review }, functions: Object.keys(functions()) };

/** Each takes one safeguard out of the source, to show that the simulation notices. */
const SABOTAGE = {
  'the SHA guard': [
    'shared/task/merging/call-merge.ts',
    /\.merge\(pull\.number, pull\.head,/,
    '.merge(pull.number, undefined,',
  ],
  'the intent marker': ['shared/worker/intent.ts', /call\(intent\.marker\)/, "call('')"],
  'the generation check': ['shared/worker/run-step.ts', /=> workerName\(stored\) === worker;/, '=> true;'],
  'the wake check': ['shared/worker/run-step.ts', / && stored\.wakeSeq === wakeSeq/, ''],
  'the stated verdict': ['shared/review/lanes/statements.ts', /=> approvesCommit\)/, '=> true)'],
  'the earlier messages': ['shared/review/lanes/statements.ts', /new Map\(said\./, 'new Map(said.slice(-1).'],
  'the need for a change': ['shared/review/findings/rounds/rounds.ts', /if \(!changed\) return 'open';/, ''],
  "a cancelled review's findings": ['shared/review/inherit.ts', /\[\.\.\.unjudged, review\]/, '[review]'],
  "a dismissal's severity": ['shared/review/findings/rounds/ids.ts', /bySeverity\(finding, dismissed\) >= 0/, 'true'],
  "the fingerprint's new blob": ['shared/review/change/fingerprint.ts', /now\?\.mode, now\?\.sha\)/, 'now?.mode)'],
  'the limit on a follow-up': ['shared/review/basis.ts', /, review\.followUpLines\)/, ', 1000)'],
  'the wait for a workflow': ['shared/task/merging/merge-rules.ts', /inState\(checks, 'pending'\)/, '[]'],
  'the reserved review': ['shared/task/record/need.ts', /sessions: 1 \+ review,/, 'sessions: 1, spare: 0,'],
  'the count before a grant': ['shared/worker/admission.ts', /await countWait\(services\)/, 'undefined'],
  'the wait for an update': ['shared/task/merging/gate-decision.ts', / \?\? unfinishedUpdate\(task, facts\)/, ''],
  'the limit of one restart': ['shared/task/merging/landing-rules.ts', /if \(restart\) return/, 'if (false) return'],
  'the wait for dependencies': ['shared/task/record/graph.ts', /unmetDependencies\(task, all\)\.length === 0/, 'true'],
  "an edit's revision": ['shared/commands/edit-plan.ts', /now\.revision !== revision/, 'false'],
  'the halt check': ['shared/worker/halts.ts', /if \(halt\) throw new Halted/, 'if (false) throw new Halted'],
  'the base check': ['shared/task/merging/merge-rules.ts', /pull\.baseBranch === base\b/, 'true'],
};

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

/** Runs the schedules `first` to `first + count - 1`. Gives the totals, and the seeds that broke a promise. */
export async function simulate({ first = 0, count, threads = 1, sabotage, trace = false, mostFailures = 1 }) {
  const all = Array.from({ length: count }, (_, index) => first + index);
  const shares = await withBundle('test/system/simulation/worker.ts', sabotage, (runWorker) =>
    Promise.all(
      Array.from({ length: threads }, (_, thread) =>
        runWorker({ seeds: all.filter((seed) => seed % threads === thread), trace, mostFailures }),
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
