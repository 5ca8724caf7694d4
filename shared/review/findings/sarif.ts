import { unescape as percentDecode } from 'node:querystring';
import { z } from 'zod';
import { boundedFaults, inMegabytes, LIMITS } from '../../limits.ts';
import { cut, firstLine, oneLine } from '../../text.ts';
import { cleanClaim } from './claim.ts';
import type { Claim, Severity } from './result.ts';

const Text = z.object({ text: z.string().optional() }).optional();
const Score = z.object({ 'security-severity': z.unknown().optional() }).optional();
const Artifact = z.object({ uri: z.string().optional(), index: z.int().optional() }).optional();

const Rule = z.object({
  id: z.string(),
  shortDescription: Text,
  defaultConfiguration: z.object({ level: z.string().optional() }).optional(),
  properties: Score,
});
type Rule = z.infer<typeof Rule>;

const Region = z.object({ startLine: z.int().optional(), endLine: z.int().optional(), snippet: Text });
const Location = z.object({
  physicalLocation: z.object({ artifactLocation: Artifact, region: Region.optional() }).optional(),
});

const Result = z.object({
  ruleId: z.string().optional(),
  ruleIndex: z.int().optional(),
  rule: z.object({ id: z.string().optional() }).optional(),
  kind: z.string().optional(),
  baselineState: z.string().optional(),
  level: z.string().optional(),
  message: Text,
  locations: z.array(Location).nullish(),
  suppressions: z.array(z.object({ status: z.string().optional() })).nullish(),
  properties: Score,
});
type Result = z.infer<typeof Result>;

const Component = z.object({ name: z.string(), rules: z.array(Rule).nullish() });
const Invocation = z.object({
  executionSuccessful: z.boolean().optional(),
  toolExecutionNotifications: z.array(z.object({ level: z.string().optional(), message: Text })).nullish(),
});

/** SARIF leaves out `results` when the tool did not get as far as scanning, so here it is required. */
const Run = z.object({
  tool: z.object({ driver: Component, extensions: z.array(Component.partial()).nullish() }),
  invocations: z.array(Invocation).nullish(),
  artifacts: z.array(z.object({ location: Artifact })).nullish(),
  results: z.array(Result),
});
type Run = z.infer<typeof Run>;

const Log = z.object({ runs: z.array(Run).min(1) });

const LEVELS = new Map<string, Severity>([
  ['warning', 'medium'],
  ['note', 'low'],
  ['none', 'info'],
]);

export type SarifReading = { ok: true; tool: string; findings: Claim[] } | { ok: false; why: string };

const failed = (why: string): SarifReading => ({ ok: false, why: cut(oneLine(why), 400) });

/** Reads any scanner's SARIF 2.1.0. Output that cannot be read is a failed scan, never a clean one. */
export function readSarif(text: string): SarifReading {
  if (Buffer.byteLength(text) > LIMITS.sarifBytes) {
    return failed(`The SARIF is over the limit of ${inMegabytes(LIMITS.sarifBytes)}.`);
  }
  let json: unknown;
  try {
    json = JSON.parse(text.trim());
  } catch {
    return failed('The SARIF is not valid JSON: it may be empty, cut short or not saved as UTF-8.');
  }
  const log = Log.safeParse(json, boundedFaults(text));
  if (!log.success) {
    const [issue] = log.error.issues;
    return failed(
      `This is not the SARIF 2.1.0 of a finished scan: ${issue?.path.join('.') || 'top'}: ${issue?.message}.`,
    );
  }
  const { runs } = log.data;
  const trouble = runs.map(troubleIn).find(Boolean);
  if (trouble) return failed(trouble);
  if (runs.reduce((sum, run) => sum + run.results.length, 0) > LIMITS.findingsPerLane) {
    return failed(`The SARIF is over the limit of ${LIMITS.findingsPerLane.toLocaleString('en')} findings.`);
  }
  const tools = new Set(runs.map((run) => run.tool.driver.name));
  return { ok: true, tool: cut(oneLine([...tools].join(', ')), 200), findings: runs.flatMap(claimsIn) };
}

/** Semgrep always says that it succeeded, so an error beside no results also counts as a failure. */
function troubleIn({ tool, invocations, results }: Run): string | undefined {
  const error = invocations
    ?.flatMap((one) => one.toolExecutionNotifications ?? [])
    .find((note) => note.level === 'error');
  if (invocations?.some((one) => one.executionSuccessful === false) || (error && results.length === 0)) {
    return `${tool.driver.name} did not finish its scan. ${error?.message?.text ?? ''}`;
  }
}

function claimsIn({ tool, artifacts, results }: Run): Claim[] {
  const components = [...(tool.extensions ?? []), tool.driver];
  const rules = new Map(components.flatMap((component) => component.rules ?? []).map((rule) => [rule.id, rule]));
  return results.filter(isDefect).map((result) => {
    // Indexes go stale in filtered files, so one is used only where there is no id.
    const id = result.ruleId ?? result.rule?.id ?? tool.driver.rules?.[result.ruleIndex ?? -1]?.id;
    const rule = rules.get(id ?? '');
    const { artifactLocation, region } = result.locations?.[0]?.physicalLocation ?? {};
    const uri = artifactLocation?.uri ?? artifacts?.[artifactLocation?.index ?? -1]?.location?.uri ?? '';
    const message = (result.message?.text ?? '').replace(/\[([^[\]]*)\]\(\d+\)/g, '$1').trim();
    const summary = rule?.shortDescription?.text;
    const title = (summary && !/^\w+ Finding: /.test(summary) ? summary : firstLine(message)) || id || '';
    return cleanClaim({
      file: percentDecode(uri.replace(/^file:(\/\/(localhost)?)?(\/(?=[a-z]:))?/i, '')),
      line: region?.startLine ?? null,
      end_line: region?.endLine,
      severity: severityOf(result, rule),
      title,
      detail: message === title ? undefined : message,
      quote: region?.snippet?.text,
      rule: id,
      suppressed: result.suppressions?.some(({ status = 'accepted' }) => status === 'accepted'),
    });
  });
}

const isDefect = ({ kind, baselineState }: Result) =>
  kind !== 'pass' && kind !== 'notApplicable' && baselineState !== 'absent';

/** A `security-severity` within each of the bands below. */
export const SCORES = { critical: 9.5, high: 8, medium: 5.5, low: 2, info: 0 };

/** The bands of the score are GitHub's. */
function severityOf(result: Result, rule: Rule | undefined): Severity {
  const given = result.properties?.['security-severity'] ?? rule?.properties?.['security-severity'];
  const score = typeof given === 'string' || typeof given === 'number' ? Number(given) : 0;
  if (score >= 9) return 'critical';
  if (score >= 7) return 'high';
  if (score >= 4) return 'medium';
  if (score > 0) return 'low';
  return LEVELS.get((result.level ?? rule?.defaultConfiguration?.level ?? 'warning').toLowerCase()) ?? 'high';
}
