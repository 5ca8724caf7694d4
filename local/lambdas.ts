import { randomUUID } from 'node:crypto';
import { ENV, type RunnerLink, type Runtime } from '../shared/services/runtime.ts';
import { AwsError } from './aws.ts';
import type { Counts, Handler, HostOptions, LambdaContext } from './options.ts';
import type { Wiring } from './wiring.ts';

export type Invoke = (name: string, event: unknown) => Promise<unknown>;

/** How long a closing host waits: enough for a step to make the call whose intent it has stored. */
const DRAIN_MS = 15_000;

const copyAsJson = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));

const load = (name: string): Promise<{ handler: Handler }> => import(`../functions/${name}.ts`);

/** Runs the handlers in this process, each with its own environment from the template. */
export function createLambdas(
  functions: Wiring['functions'],
  { settings, invoke: wrap }: HostOptions,
  shared: { counts: Counts; aws: object; runner: RunnerLink; writeLog(line: string): void },
) {
  const runtimes = new Map<string, Runtime>();
  const running = new Map<Promise<unknown>, () => void>();

  function find(name: string) {
    const found = functions.find((candidate) => candidate.name === name);
    if (!found) throw new AwsError('Lambda.ResourceNotFoundException', `The template has no function ${name}.`);
    return found;
  }

  function runtimeOf(name: string): Runtime {
    const known = runtimes.get(name);
    if (known) return known;
    const env = { ...find(name).env };
    if (ENV.settings in env) env[ENV.settings] = JSON.stringify(settings);
    const runtime = { env, aws: shared.aws, embedded: true, runner: shared.runner, writeLog: shared.writeLog };
    runtimes.set(name, runtime);
    return runtime;
  }

  const invoke: Invoke = async (name, payload) => {
    const timeoutMs = find(name).timeoutSeconds * 1000;
    const deadline = Date.now() + timeoutMs;
    const event = copyAsJson(payload);
    const context: LambdaContext = {
      functionName: name,
      awsRequestId: randomUUID(),
      getRemainingTimeInMillis: () => deadline - Date.now(),
      runtime: runtimeOf(name),
    };
    const real = async (given = event, givenContext = context) => (await load(name)).handler(given, givenContext);
    const call = async () => (wrap ? wrap(name, event, context, real) : real());
    shared.counts.invocations++;

    let giveUp = () => {};
    const result = new Promise((resolve, reject) => {
      giveUp = () => reject(new AwsError('Sandbox.Timedout', `${name} ran out of time.`));
      call().then(resolve, reject);
    });
    const timer = setTimeout(giveUp, timeoutMs);
    running.set(result, giveUp);
    try {
      return copyAsJson(await result);
    } finally {
      clearTimeout(timer);
      running.delete(result);
    }
  };

  return {
    invoke,
    runtimeOf,
    loadAll: () => Promise.all(functions.map(({ name }) => load(name))),
    /** Handlers cache their keys with their runtime, so new runtimes read the secret again. */
    coldStart: () => runtimes.clear(),
    /** Lets the invocations under way finish. */
    async drain() {
      const timer = setTimeout(() => {
        for (const giveUp of running.values()) giveUp();
      }, DRAIN_MS);
      await Promise.allSettled(running.keys());
      clearTimeout(timer);
    },
  };
}
