import { styleText } from 'node:util';
import wrapAnsi from 'wrap-ansi';
import { oneLine, placeOf, printable, shortSha } from '../../shared/base/text.ts';
import { findingsInChange } from '../../shared/review/findings/open.ts';
import { type Finding, isTrusted, type ReviewResult } from '../../shared/review/findings/result.ts';
import { checkOf, holdsLog, listRuns, shortLog } from '../../shared/review/format/check.ts';
import {
  answerLead,
  countBySeverity,
  describeEarlierAnswer,
  describeEffect,
  describeOrigin,
  describeOutcome,
  laneNote,
  listLeftOut,
  numberLines,
  otherAccounts,
} from '../../shared/review/format/wording.ts';

type Style = Parameters<typeof styleText>[0];

const COLORS = {
  critical: 'red',
  high: 'red',
  medium: 'yellow',
  low: 'cyan',
  info: 'gray',
  FAIL: 'red',
  INCONCLUSIVE: 'yellow',
  PASS: 'green',
} as const;

/** The verdict comes last, where it stays on the screen however long the findings run. */
export function showResult(result: ReviewResult, { color, width }: { color: boolean; width: number }): string {
  const paint = (style: Style, text: string) => (color ? styleText(style, text, { validateStream: false }) : text);

  /** Wraps outside text under a hanging indent, so that none of it can start a line and pose as ours. */
  const hang = (lead: string, text: string, style?: Style, leadStyle?: Style) => {
    const room = Math.max(20, width - lead.length);
    const clean = printable(text).replaceAll('\t', '  ');
    const rows =
      /^[ -~·]*$/.test(clean) && clean.length <= room
        ? [clean]
        : wrapAnsi(clean, room, { hard: true, trim: !clean.startsWith(' ') }).split('\n');
    const painted = rows.map((row) => (style ? paint(style, row) : row));
    return (leadStyle ? paint(leadStyle, lead) : lead) + painted.join(`\n${' '.repeat(lead.length)}`);
  };
  const block = (heading: string, rows: string[]) => (rows.length ? [paint('bold', heading), ...rows].join('\n') : '');

  const explanation = ({ detail, fix }: Pick<Finding, 'detail' | 'fix'>) => [
    detail && hang('  ', detail),
    fix && hang('  Fix: ', fix),
  ];
  const logRows = (lead: string, log = '') => log.split('\n').map((row) => hang(`${lead}│ `, row, undefined, 'dim'));
  const describe = (finding: Finding) =>
    [
      hang(`${finding.severity.toUpperCase()} `, oneLine(finding.title), 'bold', COLORS[finding.severity]),
      hang('  ', oneLine(`${placeOf(finding)} · ${finding.id} · ${describeEffect(finding)}`)),
      hang('  ', oneLine(describeOrigin(finding)), 'dim'),
      ...numberLines(finding).map(([number, code]) => hang(`  ${number} │ `, code, undefined, 'dim')),
      ...(holdsLog(finding)
        ? [...logRows('  ', finding.detail), ...explanation({ fix: finding.fix })]
        : explanation(finding)),
      ...otherAccounts(finding).flatMap((other) => [hang('  ', oneLine(other.heading), 'dim'), ...explanation(other)]),
      finding.answer && hang(`  ${answerLead(finding)}`, finding.answer),
    ]
      .filter(Boolean)
      .join('\n');

  const nameWidth = Math.max(0, ...result.lanes.map((lane) => oneLine(lane.name).length));
  const lanes = result.lanes.flatMap((lane) => [
    hang(`  ${oneLine(lane.name).padEnd(nameWidth)}  `, describeOutcome(lane), isTrusted(lane) ? 'green' : 'yellow'),
    ...[laneNote(lane), lane.session_url].flatMap((note) => (note ? [hang('    ', oneLine(note), 'dim')] : [])),
  ]);
  const check = checkOf(result);
  const runs = (check ? listRuns(check, findingsInChange(result)) : []).flatMap(({ text, asExpected, log }) => [
    hang('  - ', oneLine(text), asExpected ? 'green' : 'yellow'),
    ...(log ? logRows('    ', shortLog(printable(log))) : []),
  ]);
  const notices = (result.notices ?? []).map((notice) => hang('  - ', oneLine(notice)));
  const commit = result.commit ? `${shortSha(result.commit)} · ` : '';
  const earlier = result.earlier.map((old) => {
    const text = `${old.id} ${old.title} (${placeOf(old)})${describeEarlierAnswer(old, result)}`;
    return hang(`  ${old.state.padEnd(5)}  `, oneLine(text));
  });
  const whyLeftOut = ({ file, why }: { file: string; why: string }) => hang('  ', oneLine(`${file}: ${why}`));

  return [
    ...findingsInChange(result).map(describe),
    block('Earlier findings', earlier),
    result.answer && hang(answerLead(result), result.answer),
    block('Lanes', lanes),
    check && [hang('Check: ', check.command, undefined, 'bold'), ...runs].join('\n'),
    block('Notices', notices),
    ...listLeftOut(result).map(({ heading, files }) => block(heading, files.map(whyLeftOut))),
    result.evaluator && hang('Evaluator: ', result.evaluator),
    [
      hang(`${result.verdict}  `, commit + countBySeverity(result), undefined, ['bold', COLORS[result.verdict]]),
      ...result.reasons.map((reason) => hang('  - ', reason)),
    ].join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
