import { findSecrets, hideSecrets, isAboutSecret } from '../scanner/secrets.ts';
import type { Sighting } from './normalise.ts';
import type { Checked } from './verify.ts';

const span = (first: number, length: number) => Array.from({ length }, (_, n) => first + n);
const linesShown = ({ line, code }: Checked) => (line && code ? span(line, code.split('\n').length) : []);

/**
 * Findings go into comments, logs, prompts and Jev's requests, where a committed secret would spread further. Any lane
 * can point at one, so the file is searched here, whether or not a scanner ran.
 */
export function conceal(sightings: Sighting[], file: string, text: string): Sighting[] {
  const secrets = findSecrets(file, text);
  const secretLines = new Set([
    ...secrets.flatMap(({ line, endLine }) => span(line, endLine - line + 1)),
    ...sightings.flatMap(({ claim }) => (isAboutSecret(claim) ? linesShown(claim) : [])),
  ]);
  if (secretLines.size === 0) return sightings;
  return sightings.map(({ claim, ...sighting }) => {
    const code = linesShown(claim).some((line) => secretLines.has(line)) ? undefined : claim.code;
    return { ...sighting, claim: { ...hideSecrets(claim, secrets), code } };
  });
}
