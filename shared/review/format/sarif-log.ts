import { escape as percentEncode } from 'node:querystring';
import { groupBy } from '../findings/order.ts';
import type { Finding, ReviewResult } from '../findings/result.ts';
import { SCORES } from '../findings/sarif/sarif.ts';
import { isInTree } from '../findings/verify/paths.ts';
import { otherAccounts } from './wording.ts';

/** SARIF's levels cannot tell critical from high, so each rule and result carries a score as well. */
const LEVELS = { critical: 'error', high: 'error', medium: 'warning', low: 'note', info: 'none' };

/** GitHub refuses a whole file for one result without a place (github/codeql-action#2459). */
const NO_FILE = 'no-file';

/** GitHub opens an alert even for a result with `suppressions` (github/codeql-action#1230). */
const isExcused = ({ dismissed, suppressed, blocks }: Finding) => dismissed || (suppressed && !blocks);

/** A reviewer follows no rule. GitHub takes an alert's severity from its rule, so each severity stands for one. */
const ruleOf = ({ rule, severity }: Finding) => rule ?? `review/${severity}`;

export function toSarif({ verdict, reasons, commit, findings, lanes }: ReviewResult): string {
  const open = findings.filter((finding) => !isExcused(finding));
  const run = {
    tool: { driver: { name: 'jules-agent', rules: [...groupBy(open, ruleOf)].map(toRule) } },
    // A review that could not decide must not read as a clean scan.
    invocations: [
      {
        executionSuccessful: verdict !== 'INCONCLUSIVE',
        toolExecutionNotifications: reasons.map((text) => ({
          level: verdict === 'INCONCLUSIVE' ? 'error' : 'note',
          message: { text },
        })),
      },
    ],
    results: open.map(toResult),
    properties: {
      verdict,
      commit,
      lanes: lanes.map(({ name, outcome, by, confidence, clear }) => ({ name, outcome, by, confidence, clear })),
    },
  };
  const log = { $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] };
  return JSON.stringify(log, null, 2);
}

function toRule([id, findings]: [string, Finding[]]) {
  const [text, ...otherTitles] = new Set(findings.map(({ title }) => title));
  const score = findings.reduce((most, { severity }) => Math.max(most, SCORES[severity]), 0);
  return {
    id,
    // Readers show it in place of each result's own title.
    shortDescription: otherTitles.length === 0 ? { text } : undefined,
    properties: { 'security-severity': score.toFixed(1) },
  };
}

function toResult(finding: Finding) {
  const { id, file, line, end_line, quote, severity, lanes, verification, blocks, rule, answer } = finding;
  const others = otherAccounts(finding).flatMap(({ heading, detail, fix }) => [heading, detail, fix]);
  const snippet = quote ? { text: quote } : undefined;
  // The round trip replaces half a surrogate pair, which cannot be percent-encoded.
  const uri = isInTree(file) ? Buffer.from(file).toString().split('/').map(percentEncode).join('/') : NO_FILE;
  const region = line ? { startLine: line, endLine: end_line, snippet } : { startLine: 1 };
  const score = SCORES[severity].toFixed(1);
  return {
    ruleId: ruleOf(finding),
    level: LEVELS[severity],
    message: { text: [finding.title, finding.detail, finding.fix, ...others].filter(Boolean).join('\n\n') },
    locations: [{ physicalLocation: { artifactLocation: { uri }, region } }],
    partialFingerprints: { 'julesAgentId/v1': id },
    properties: { id, severity, 'security-severity': score, lanes, verification, blocks, rule, answer },
  };
}
