/**
 * `npx tsx test/system/bench/owasp.ts FOLDER` scans a checkout of OWASP-Benchmark/BenchmarkJava, and prints the
 * figures of docs/reports-and-scanner.md. It only reads the files.
 */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Folder } from '../../../cli/sources/folder.ts';
import { isBlocking } from '../../../shared/review/findings/result.ts';
import { scanPaths } from '../../../shared/review/stages/scan.ts';

/** The benchmark's kinds that the scanner claims, and the rule for each. */
const RULES = {
  cmdi: 'command-injection',
  sqli: 'sql-injection',
  xss: 'cross-site-scripting',
  pathtraver: 'path-traversal',
};

const [checkout] = process.argv.slice(2);
if (!checkout) {
  console.error('Give the folder of a checkout of OWASP-Benchmark/BenchmarkJava.');
  process.exit(2);
}
const folder = await Folder.open(checkout);

const cases = readFileSync(join(checkout, 'expectedresults-1.2.csv'), 'utf8')
  .split('\n')
  .map((row) => row.split(','))
  .filter(([, kind]) => Object.hasOwn(RULES, kind))
  .map(([name, kind, flawed]) => ({
    file: `src/main/java/org/owasp/benchmark/testcode/${name}.java`,
    rule: RULES[kind],
    isFlawed: flawed === 'true',
    isOdd: /[13579]$/.test(name),
  }));

// With no PATH an installed Semgrep stays out of it.
process.env.PATH = '';
const paths = cases.map(({ file }) => file);
const lane = await scanPaths(folder, '', paths, {});
if (lane.outcome !== 'COMPLETED') throw new Error(lane.reason);
const blocked = new Set(lane.findings.filter(isBlocking).map(({ file, rule }) => `${file} ${rule}`));

function rateOf(some: typeof cases) {
  const count = some.filter(({ file, rule }) => blocked.has(`${file} ${rule}`)).length;
  return `${count} of ${some.length} (${Math.round((100 * count) / some.length)}%)`;
}
const groups = {
  ...Object.fromEntries(Object.values(RULES).map((rule) => [rule, cases.filter((one) => one.rule === rule)])),
  all: cases,
  'even numbers': cases.filter(({ isOdd }) => !isOdd),
  'odd numbers': cases.filter(({ isOdd }) => isOdd),
};
console.log('| Cases | Flawed, blocked | Safe, blocked |\n| --- | --- | --- |');
for (const [name, some] of Object.entries(groups)) {
  const [flawed, safe] = [some.filter(({ isFlawed }) => isFlawed), some.filter(({ isFlawed }) => !isFlawed)];
  console.log(`| ${name} | ${rateOf(flawed)} | ${rateOf(safe)} |`);
}
console.log(`\nNot covered: ${lane.uncovered?.length} of ${cases.length} files.`);
