/** The service cleans what it is given of its own keys, but only the runner knows those that its jobs can see. */
import type { JobResult } from '../shared/agents/protocol.ts';
import { cut } from '../shared/base/text.ts';
import type { Machine } from './tools/job.ts';

const NAMES_A_KEY = /KEY|TOKEN|SECRET|PASSW|CREDENTIAL|HEADERS|(^|_)(PAT|AUTH)$/i;
/** A shorter value, such as `postgres`, is also an everyday word. */
const SHORTEST_UNMISTAKABLE = 10;

/** One secret may contain another, so the longer must be redacted first. */
const longestFirst = (secrets: string[]) => secrets.sort((a, b) => b.length - a.length);

/**
 * The keys in an environment. `named` are the variables that the user chose to give a program.
 * A short value under a plain name, such as `DEBUG=1`, is no key, and redacting it would ruin a report.
 */
export function secretsIn(env: NodeJS.ProcessEnv, named: string[] = []): string[] {
  const secrets = Object.entries(env).flatMap(([name, value = '']) => {
    const password = /:\/\/[^/@:]*:([^/@]{4,})@/.exec(value)?.slice(1) ?? [];
    if (!NAMES_A_KEY.test(name) && !named.includes(name)) return password;
    const lines = value.split('\n').map((line) => line.trim());
    return [...password, ...lines.filter((line) => line.length >= (NAMES_A_KEY.test(name) ? 6 : 12))];
  });
  return longestFirst(secrets);
}

/** The machine's secrets, and `more`. A change that holds one is refused, so paths and short words are left out. */
export function secretsOf({ env, settings }: Machine, ...more: (string | undefined)[]): string[] {
  const all = [...secretsIn(env, settings.setup_env), ...more].filter((value) => value !== undefined);
  return longestFirst(all.filter((value) => value.length >= SHORTEST_UNMISTAKABLE && !value.startsWith('/')));
}

export const withoutSecrets = (text: string, secrets: string[]): string =>
  secrets.reduce((safe, secret) => safe.replaceAll(secret, '[redacted]'), text);

export function cleanResult(result: JobResult, secrets: string[]): JobResult {
  const short = (text: string) => cut(withoutSecrets(text, secrets), 8000);
  if (result.outcome === 'interrupted') return result;
  if (result.outcome !== 'done') return { ...result, reason: short(result.reason) };
  const runs = result.runs?.map((run) => ({
    ...run,
    unreached: run.unreached?.map((host) => withoutSecrets(host, secrets)),
    log: run.log && withoutSecrets(run.log, secrets),
  }));
  const refusal = result.refusal && short(result.refusal);
  return { ...result, words: withoutSecrets(result.words, secrets), refusal, runs };
}
