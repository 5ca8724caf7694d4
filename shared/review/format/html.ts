import { createHash } from 'node:crypto';
import { placeOf, printable } from '../../base/text.ts';
import { findingsInChange } from '../findings/open.ts';
import { type Finding, isTrusted, type LaneSummary, type ReviewResult } from '../findings/result.ts';
import { checkOf, holdsLog, listRuns } from './check.ts';
import {
  countBySeverity,
  describeAnswer,
  describeEarlierAnswer,
  describeEffect,
  describeOrigin,
  laneNote,
  listLeftOut,
  numberLines,
  otherAccounts,
  outcomeOf,
} from './wording.ts';

const STYLE = `
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1c2128; --soft: #59636e; --rule: #d8dee4;
  --red: #c21f2c; --amber: #8f5f00; --green: #17733a; --blue: #0b62c4; --tone: var(--soft) }
@media (prefers-color-scheme: dark) { :root { --page: #0f1318; --card: #181e26; --ink: #e6edf3; --soft: #9aa5b1;
  --rule: #313a45; --red: #ff7b72; --amber: #e3b341; --green: #56d364; --blue: #79c0ff } }
.FAIL, .critical, .high { --tone: var(--red) } .INCONCLUSIVE, .medium, .open { --tone: var(--amber) }
.PASS, .fixed { --tone: var(--green) } .low { --tone: var(--blue) }
body { max-width: 56rem; margin: 0 auto; padding: 2rem 1rem; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
header, article, table { background: var(--card); border: 1px solid var(--rule); border-radius: 8px }
header, article { border-left: 5px solid var(--tone); padding: 1rem 1.25rem; margin-bottom: .75rem }
h1 { margin: 0; color: var(--tone); font-size: 1.9rem } h2 { margin: 2rem 0 .6rem; font-size: 1.15rem }
h3 { margin: 0; font-size: 1rem } p, ul { margin: .5rem 0 0 } ul { padding-left: 1.2rem } p { white-space: pre-wrap }
.soft { color: var(--soft); font-size: .87rem } a { color: var(--blue) }
.tag { color: var(--tone); border: 1px solid; border-radius: 1rem; padding: .1rem .55rem; margin-right: .3rem;
  font-size: .72rem; font-weight: 700; text-transform: uppercase; white-space: nowrap }
code, pre { font: .85rem/1.5 ui-monospace, monospace }
pre { margin: .75rem 0 0; padding: .6rem .8rem; background: var(--page); border-radius: 6px; overflow-x: auto; tab-size: 4 }
pre span { color: var(--soft); margin-right: 1rem; user-select: none }
table { width: 100%; border-spacing: 0 } th, td { padding: .5rem .75rem; text-align: left; vertical-align: top }
th { color: var(--soft); font-size: .87rem } td { border-top: 1px solid var(--rule) }
th, td:not(:last-child) { overflow-wrap: break-word }`;

const POLICY = `default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'sha256-${createHash('sha256').update(STYLE).digest('base64')}'`;

type Hole = { markup: string } | string | undefined | Hole[];

/** A template whose holes are escaped, unless they hold another template. */
const html = (parts: TemplateStringsArray, ...holes: Hole[]) => ({
  markup: parts.map((part, n) => part + fill(holes[n])).join(''),
});

function fill(hole: Hole = ''): string {
  if (Array.isArray(hole)) return hole.map(fill).join('');
  return typeof hole === 'string'
    ? printable(hole).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`)
    : hole.markup;
}

const tag = (tone: string, text: string) => html`<span class="tag ${tone}">${text}</span>`;

const table = (heading: string, columns: string[], rows: Hole[][]) =>
  rows.length === 0
    ? ''
    : html`<h2>${heading}</h2>
<table><tr>${columns.map((column) => html`<th>${column}</th>`)}</tr>
${rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>\n`)}</table>`;

export function toHtml(result: ReviewResult): string {
  const { verdict, commit, evaluator, notices = [] } = result;
  const earlier = result.earlier.map((old) => [
    tag(old.state, old.state),
    html`<code>${old.id}</code>`,
    `${old.title} (${placeOf(old)})${describeEarlierAnswer(old, result)}`,
  ]);
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${{ markup: POLICY }}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Review: ${verdict}</title>
<style>${{ markup: STYLE }}</style>
</head>
<body>
<header class="${verdict}">
<div class="soft">jules-agent review${commit && html` of <code>${commit}</code>`}</div>
<h1>${verdict}</h1>
<ul>${result.reasons.map((reason) => html`<li>${reason}</li>`)}</ul>
${evaluator && html`<p class="soft">Evaluator: ${evaluator}</p>`}
</header>
<main>
<h2>${countBySeverity(result)}</h2>
${findingsInChange(result).map(card)}
${result.answer && html`<p>${describeAnswer(result)}</p>`}
${checkRuns(result)}
${notices.length > 0 ? html`<h2>Notices</h2><ul>${notices.map((notice) => html`<li>${notice}</li>`)}</ul>` : ''}
${table('Lanes', ['Lane', 'Outcome', 'Compliance', 'Notes'], result.lanes.map(laneRow))}
${table('Earlier findings', ['State', 'Id', 'Finding'], earlier)}
${listLeftOut(result).map(({ heading, files }) => html`<h2>${heading}</h2><ul>${files.map(({ file, why }) => html`<li><code>${file}</code>: ${why}</li>`)}</ul>`)}
</main>
</body>
</html>
`.markup;
}

const explanation = ({ detail, fix }: Pick<Finding, 'detail' | 'fix'>) =>
  html`${detail && html`<p>${detail}</p>`}${fix && html`<p><b>Fix:</b> ${fix}</p>`}`;

function card(finding: Finding) {
  const { id, severity, title, code } = finding;
  const setAside = finding.dismissed || finding.verification === 'unverified';
  return html`<article id="${id}" class="${setAside ? '' : severity}">
<h3>${tag(severity, severity)} ${title}</h3>
<p class="soft"><code>${placeOf(finding)}</code> · <code>${id}</code> · <b>${describeEffect(finding)}</b> · ${describeOrigin(finding)}</p>
${code && html`<pre>${numberLines(finding).map(([number, text]) => html`<span>${number}</span>${text}\n`)}</pre>`}
${holdsLog(finding) ? html`<pre>${finding.detail}</pre>${explanation({ fix: finding.fix })}` : explanation(finding)}
${otherAccounts(finding).map((other) => html`<p class="soft">${other.heading}</p>${explanation(other)}`)}
${finding.answer && html`<p>${describeAnswer(finding)}</p>`}
</article>\n`;
}

function checkRuns(result: ReviewResult) {
  const check = checkOf(result);
  if (!check) return;
  const runs = listRuns(check, findingsInChange(result)).map(
    ({ text, asExpected, log }) => html`<article class="${asExpected ? 'PASS' : 'INCONCLUSIVE'}">${text}
${log && html`<details><summary>The end of its log</summary><pre>${log}</pre></details>`}</article>\n`,
  );
  return html`<h2>Check: <code>${check.command}</code></h2>\n${runs}`;
}

const laneRow = (lane: LaneSummary) => [
  lane.session_url?.startsWith('https://')
    ? html`<a href="${lane.session_url}" rel="noreferrer">${lane.name}</a>`
    : lane.name,
  tag(isTrusted(lane) ? 'PASS' : 'INCONCLUSIVE', outcomeOf(lane)),
  lane.compliance,
  laneNote(lane),
];
