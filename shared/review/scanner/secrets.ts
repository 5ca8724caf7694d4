import type { Claim } from '../result.ts';
import type { Hit, Rules } from './rules.ts';

export type SecretHit = Hit & { value: string };

const CONTEXT_CHARS = 60;
const prefixOf = (secret: string) => secret.slice(0, Math.min(6, secret.length / 3));

export function findSecrets({ secrets, placeholder, samplePaths }: Rules, path: string, text: string): SecretHit[] {
  const hits = new Map<string, SecretHit>();
  for (const { kind, pattern, ignoreCase, severity, inSamples } of secrets) {
    let [line, counted] = [1, 0];
    for (const { 0: found, 1: value = '', index } of text.matchAll(new RegExp(pattern, ignoreCase ? 'gmi' : 'gm'))) {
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
        quote: before + found.slice(0, found.lastIndexOf(value)) + prefixOf(value),
        evidence: `It looks like ${kind}.`,
        value,
      });
    }
  }
  return [...hits.values()];
}

/** Keeps secrets out of a claim. Its quote is cut short instead of masked, so that it still matches the code. */
export function hideSecrets(claim: Claim, inFile: SecretHit[]): Claim {
  const [first, last] = [claim.line ?? 0, claim.end_line ?? claim.line ?? Number.POSITIVE_INFINITY];
  const ours = inFile.filter(({ line, endLine }) => line <= last && endLine >= first).map(({ value }) => value);
  // Another scanner knows secrets that we do not, and does not say which part of the line is the secret.
  const isTheirs = !claim.fix && /secret|credential|password|token|key/i.test(claim.rule ?? '');
  const theirs = isTheirs ? (claim.quote?.match(/(?<=['"])[^'"\s]{6,}(?=['"])|[\w+/-]{20,}/g) ?? []) : [];

  let { title, detail, quote } = claim;
  for (const secret of new Set([...ours, ...theirs])) {
    const mask = (text: string) => text.split(secret).join(`${prefixOf(secret)}…`);
    title = mask(title);
    detail &&= mask(detail);
    if (quote?.includes(secret)) quote = quote.slice(0, quote.indexOf(secret)) + prefixOf(secret);
  }
  return { ...claim, title, detail, quote };
}
