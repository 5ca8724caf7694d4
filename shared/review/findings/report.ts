import { z } from 'zod';
import { boundedFaults, LIMITS } from '../../limits.ts';
import { cut, firstLine, oneLine, shortSha } from '../../text.ts';
import { cleanClaim } from './claim.ts';
import { embeddedJson } from './embedded-json.ts';
import type { Claim, Severity } from './result.ts';

type Unread = { ok: false; kind: 'none' | 'unusable' | 'too_large'; why: string };
type ReportReading = { ok: true; findings: Claim[]; fixed: string[] } | Unread;

const Fields = z.record(z.string(), z.unknown());
type Fields = z.infer<typeof Fields>;

const Report = z.object({
  findings: z.array(Fields),
  commit: z.string().nullish(),
  fixed: z.array(z.unknown()).catch([]),
  error: z.unknown().optional(),
});
type Report = z.infer<typeof Report>;

const SEVERITY_WORDS: [Severity, RegExp][] = [
  ['critical', /^(critical|blocker|p0)$/],
  ['medium', /^(medium|moderate|warning|p2)$/],
  ['low', /^(low|minor|p3)$/],
  ['info', /^(info|informational|note|nit|nitpick|suggestion|trivial|p4)$/],
];

const TERMINAL_COLOUR = /[^\P{Cc}\s]\[[\d;]*m/gu;

const unusable = (why: string): Unread => ({ ok: false, kind: 'unusable', why });
const tooLarge = (limit: string): Unread => ({
  ok: false,
  kind: 'too_large',
  why: `The report is over the limit of ${limit}.`,
});

/** Reads a reviewer's last message. It is generous about form, but doubt never comes out as "no findings". */
export function readReport(message: string, commit?: string): ReportReading {
  if (message.length > LIMITS.reportChars) return tooLarge(`${LIMITS.reportChars.toLocaleString('en')} characters`);
  if (message.includes('\0{\0') || message.startsWith('\ufffd'))
    return unusable('The report is not UTF-8 text. Save it as UTF-8.');
  const reports = findReports(message.replace(TERMINAL_COLOUR, '').replaceAll('\u00a0', ' ').trim());
  if (!Array.isArray(reports)) return reports;

  const entries = reports.flatMap((report) => report.findings);
  if (entries.length > LIMITS.findingsPerLane)
    return tooLarge(`${LIMITS.findingsPerLane.toLocaleString('en')} findings`);
  const findings = entries.map(toClaim);
  if (findings.some(({ file, title }) => !file && !title)) return unusable('A finding has no file and no title.');
  if (findings.some(isExample) || reports.some((report) => !report.findings.length && report.commit?.startsWith('<'))) {
    return unusable('The report repeats the example of the format.');
  }
  const other = reports
    .map((report) => report.commit?.trim())
    .find((named) => named && commit && !names(named, commit));
  if (other && commit) {
    return unusable(`The report is about commit ${cut(oneLine(other), 60)}, not ${shortSha(commit)}.`);
  }
  const fixed = reports.flatMap((report) => report.fixed).filter((id) => typeof id === 'string');
  return {
    ok: true,
    findings: findings.map(cleanClaim),
    fixed: [...new Set(fixed.map((id) => id.trim().toLowerCase()))],
  };
}

function findReports(message: string): Report[] | Unread {
  const reports: Report[] = [];
  const prose: string[] = [];
  let proseStart = 0;
  for (const { start, end, value, fault } of embeddedJson(message)) {
    const json = message.slice(start, end);
    if (fault === 'is cut short' || (fault && /"(findings|commit)"/i.test(json))) {
      const lineOf = (at: number) => message.slice(0, at).split('\n').length;
      return unusable(`The report ${fault} (lines ${lineOf(start)} to ${lineOf(end - 1)}).`);
    }
    const values = [value].flat();
    if (!values.every((one) => typeof one === 'object' && one !== null && 'findings' in one)) continue;

    const parsed = z.array(Report).safeParse(values, boundedFaults(json));
    if (!parsed.success) return unusable('In the report, "findings" must be a list of objects and "commit" a string.');
    if (parsed.data.every((report) => report.findings.length === 0)) {
      // "With nothing to report I would answer {…}" is talk about a report.
      if (!opensBlock(message, start)) continue;
      if (holdsFinding(json) || parsed.data.some((report) => report.error)) {
        return unusable('The report lists no findings, yet names a defect or an error elsewhere.');
      }
    }
    for (const report of parsed.data) reports.push(report);
    prose.push(message.slice(proseStart, start));
    proseStart = end;
  }

  const rest = [...prose, message.slice(proseStart)].join('\n');
  if (/```json[\s[]*$/i.test(message)) return unusable('The report is cut short.');
  if (/["'“]findings\\?["'”]\s*:|[{,]\s*findings\s*:\s*\[/i.test(rest) || holdsFinding(rest)) {
    return unusable('Part of the message looks like a report, but is not a JSON block with a "findings" list.');
  }
  return reports.length ? reports : { ok: false, kind: 'none', why: 'The message holds no JSON report.' };
}

const opensBlock = (message: string, at: number) =>
  /(\n|```\w*)[ \t]*$/.test((at < 80 ? '\n' : '') + message.slice(Math.max(0, at - 80), at));

const holdsFinding = (text: string) =>
  /["']severity["']\s*:/i.test(text) && /["'](title|file|path)["']\s*:/i.test(text);

const isExample = ({ title, quote }: Claim) => /^(…|\.\.\.)$/.test(title) || quote === '<the code on those lines>';

const names = (named: string, commit: string) =>
  named.length >= 7 && commit.toLowerCase().startsWith(named.toLowerCase());

function toClaim(fields: Fields): Claim {
  const text = (...keys: string[]) => keys.map((key) => asText(fields[key])).find((value) => value.trim()) ?? '';
  const [, file = '', lineInPath = ''] =
    /^(.*?)(?::(\d{1,9}(?:-\d{1,9})?)(?::\d{1,9})?)?$/s.exec(text('file', 'path', 'filepath', 'filename')) ?? [];
  const [line, lastLine] = (text('line', 'lines', 'startline', 'linenumber') || lineInPath).match(/\d+/g) ?? [];
  const severity = text('severity', 'priority').trim().toLowerCase();
  const detail = text('detail', 'details', 'description');
  return {
    file,
    line: Number(line),
    end_line: Number(text('endline') || lastLine),
    severity: SEVERITY_WORDS.find(([, words]) => words.test(severity))?.[0] ?? 'high',
    category: text('category'),
    title: text('title', 'message', 'summary') || firstLine(detail),
    detail: detail || (text('title') && text('message')),
    quote: text('quote', 'snippet'),
    fix: text('fix', 'suggestion', 'recommendation'),
  };
}

function asText(value: unknown): string {
  if (Array.isArray(value)) return value.map(asText).join('\n');
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}
