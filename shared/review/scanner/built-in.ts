import { readSarif, type SarifReading, SCORES } from '../findings/sarif.ts';
import type { Hit, Rules } from './rules.ts';

/** Puts the built-in rules' hits through the reader that every scanner's results pass. */
export function readHits({ messages }: Rules, hits: (Hit & { file: string })[]): SarifReading {
  const rules = Object.entries(messages).map(([id, { title }]) => ({ id, shortDescription: { text: title } }));
  const results = hits.map(({ file, rule, severity, line, endLine, quote, evidence }) => ({
    ruleId: rule,
    level: 'none',
    message: { text: `${messages[rule]?.detail} ${evidence}` },
    properties: { 'security-severity': SCORES[severity] },
    locations: [
      {
        physicalLocation: {
          artifactLocation: { uri: file.replace(/[%:]/g, encodeURIComponent) },
          region: { startLine: line, endLine, snippet: { text: quote } },
        },
      },
    ],
  }));
  const run = { tool: { driver: { name: 'ast-grep', rules } }, results };
  const reading = readSarif(JSON.stringify({ version: '2.1.0', runs: [run] }));
  if (!reading.ok) return reading;
  const findings = reading.findings.map((claim) => ({
    ...claim,
    category: 'security',
    fix: messages[claim.rule ?? '']?.fix,
  }));
  return { ...reading, findings };
}
