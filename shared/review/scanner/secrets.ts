import type { Claim } from '../findings/result.ts';
import { type Hit, loadSecretRules } from './rules.ts';

export type SecretHit = Hit & { value: string };

const CONTEXT_CHARS = 60;
/** A reviewer can name a secret far from the lines that it cites, so this many of a file's are hidden everywhere. */
const HIDDEN_EVERYWHERE = 50;

let rules: ReturnType<typeof loadSecretRules> | undefined;

const prefixOf = (secret: string) => secret.slice(0, Math.min(6, secret.length / 3));

export const isAboutSecret = ({ rule = '' }: Claim): boolean => /secret|credential|password|token|key/i.test(rule);

export function findSecrets(path: string, text: string): SecretHit[] {
  rules ??= loadSecretRules();
  const { secrets, placeholder, samplePaths } = rules;
  const hits = new Map<string, SecretHit>();
  for (const { kind, pattern, ignoreCase, severity, inSamples } of secrets) {
    let [line, counted] = [1, 0];
    const matches = text.matchAll(new RegExp(pattern, ignoreCase ? 'dgmi' : 'dgm'));
    for (const { 0: found, 1: value = '', index, indices } of matches) {
      line += text.slice(counted, index).split('\n').length - 1;
      counted = index;
      const key = `${line} ${value}`;
      if (placeholder.test(value) || hits.has(key)) continue;
      const before = text.slice(Math.max(0, index - CONTEXT_CHARS), index).replace(/^.*\n/s, '');
      hits.set(key, {
        rule: 'committed-secret',
        severity: inSamples && samplePaths.test(path) ? inSamples : severity,
        line,
        endLine: line + found.split('\n').length - 1,
        quote: before + text.slice(index, indices?.[1]?.[0] ?? index) + prefixOf(value),
        evidence: `It looks like ${kind}.`,
        value,
      });
    }
  }
  return [...hits.values()];
}

/** Keeps secrets out of a claim. Its quote is cut short instead of masked, so that it still matches the code. */
export function hideSecrets<T extends Claim>(claim: T, inFile: SecretHit[]): T {
  const [first, last] = [claim.line ?? 0, claim.end_line ?? claim.line ?? Number.POSITIVE_INFINITY];
  const ours = inFile
    .filter(({ line, endLine }, n) => n < HIDDEN_EVERYWHERE || (line <= last && endLine >= first))
    .map(({ value }) => value);
  // Another scanner knows secrets that we do not, and does not say which part of the line is the secret.
  const isTheirs = !claim.fix && isAboutSecret(claim);
  const theirs = isTheirs ? (claim.quote?.match(/(?<=['"])[^'"\s]{6,}(?=['"])|[\w+/-]{20,}/g) ?? []) : [];

  let { title, detail, fix, quote } = claim;
  for (const secret of new Set([...ours, ...theirs])) {
    const mask = (text: string) => text.split(secret).join(`${prefixOf(secret)}…`);
    title = mask(title);
    detail &&= mask(detail);
    fix &&= mask(fix);
    if (quote?.includes(secret)) quote = quote.slice(0, quote.indexOf(secret)) + prefixOf(secret);
  }
  return { ...claim, title, detail, fix, quote };
}
