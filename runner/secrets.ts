/** The service cleans what it is given of its own keys, but only the runner knows those that its jobs can see. */
import type { JobResult } from '../shared/agents/protocol.ts';
import { cut } from '../shared/base/text.ts';
import type { Machine } from './agent.ts';
import { withoutSecrets } from './confine/environment.ts';

const NAMES_A_KEY = /KEY|TOKEN|SECRET|PASSW|CREDENTIAL|(^|_)(PAT|AUTH)$/i;
/** A shorter value, such as `postgres`, is also an everyday word. */
const SHORTEST = 10;

/** The values of the variables that hold keys, and `more`. The longest come first, since one may hold another. */
export function secretsOf({ env, settings }: Machine, ...more: (string | undefined)[]): string[] {
  const names = Object.keys(env).filter((name) => NAMES_A_KEY.test(name) || settings.setup_env.includes(name));
  // A path says where a key is, and is none itself.
  const values = names.map((name) => env[name]?.trim()).filter((value) => !value?.startsWith('/'));
  return [...values, ...more]
    .filter((value): value is string => value !== undefined && value.length >= SHORTEST)
    .sort((a, b) => b.length - a.length);
}

export function cleanResult(result: JobResult, secrets: string[]): JobResult {
  const short = (text: string) => cut(withoutSecrets(text, secrets), 8000);
  if (result.outcome === 'interrupted') return result;
  if (result.outcome !== 'done') return { ...result, reason: short(result.reason) };
  return { ...result, words: withoutSecrets(result.words, secrets), refusal: result.refusal && short(result.refusal) };
}
