import { judge } from '../../shared/review/findings/judge.ts';

export const CODE = `export function load(db, id) {
  const rows = db.query('SELECT * FROM users WHERE id = ' + id);
  for (let i = 0; i <= rows.length; i++) {
    show(rows[i]);
  }
}
`;

export const claim = (fields = {}) => ({
  file: 'src/a.js',
  line: 2,
  severity: 'high',
  title: 'SQL injection in load',
  quote: "db.query('SELECT * FROM users WHERE id = ' + id)",
  ...fields,
});

export const lane = (name, findings = [], fields = {}) => ({
  name,
  outcome: 'COMPLETED',
  findings,
  fixed: [],
  ...fields,
});
export const scanner = (findings = [], fields = {}) => lane('scanner', findings, { uncovered: [], ...fields });
export const coverage = (fields = {}) => ({ files: ['src/a.js'], unseen: [], skipped: [], steering: [], ...fields });
export const diff = (added, shown = added) => coverage({ lines: [{ file: 'src/a.js', added, shown }] });
export const tree = (code = CODE) => new Map([['src/a.js', code]]);
export const review = (lanes, rest = {}) => judge({ lanes, files: tree(), ...rest });
export const DISMISSAL = { by: 'octocat', reason: 'The id is a number', at: '2026-01-01T00:00:00Z' };

export const block = (report) => `\`\`\`json\n${JSON.stringify(report, null, 2)}\n\`\`\``;

export const sarifResult = (fields = {}, uri = 'src/a.js') => ({
  ruleId: 'sql',
  message: { text: 'Query built from [input](1).' },
  locations: [{ physicalLocation: { artifactLocation: { uri }, region: { startLine: 2 } } }],
  ...fields,
});
export const sarif = (results, run = {}) =>
  JSON.stringify({ version: '2.1.0', runs: [{ tool: { driver: { name: 'Probe' } }, results, ...run }] });
