import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeEach, expect, it } from 'vitest';
import { runGate } from '../../../cli/gate/run.ts';
import { LIMITS } from '../../../shared/base/limits.ts';
import { newFolder, putFile } from '../../support/files.ts';
import { block, CODE, claim, sarif, sarifResult } from '../../support/findings.ts';

const UNSAFE = "app.get('/', (req, res) => res.json(eval(req.query.code)));\n";
let home = '';
let dir = '';

const write = (path, text) => putFile(join(home, path), text);
const gate = (inputs) => runGate({ dir, reports: [], sarifs: [], scan: false, ...inputs });
const report = (...findings) => write('report.md', block({ commit: 'any', findings }));

beforeEach(() => {
  home = newFolder();
  dir = join(home, 'code');
  write('code/src/a.js', CODE);
});

it('makes each input a lane with its own name, and places absolute paths', async () => {
  const file = join(dir, 'src/a.js');
  const results = [sarifResult({ level: 'error', message: { text: 'SQL injection' } }, pathToFileURL(file).href)];

  const result = await gate({ reports: [report(claim({ file }))], sarifs: [write('report.sarif', sarif(results))] });

  expect(result).toMatchObject({ verdict: 'FAIL', findings: [{ file: 'src/a.js', lanes: ['report', 'report-2'] }] });
});

it('reads nothing outside the folder', async () => {
  const outside = write('outside/a.js', CODE);
  symlinkSync(outside, join(dir, 'link.js'));
  symlinkSync(dirname(outside), join(dir, 'linked'));
  const files = ['../outside/a.js', outside, `file://${outside}`, 'link.js', 'linked/a.js', 'src'];

  const { verdict, findings } = await gate({ reports: [report(...files.map((file) => claim({ file })))] });

  expect(verdict).toBe('INCONCLUSIVE');
  expect(findings.map(({ verification }) => verification)).toEqual(files.map(() => 'unverified'));
});

it.each(
  [
    ['reports', 'Looks fine.', /no JSON report/],
    ['reports', block({ findings: [] }) + ' '.repeat(4 * LIMITS.reportChars), /over the limit/],
    ['sarifs', '{"runs":', /not valid JSON/],
  ].map(([kind, text, reason]) => ({ kind, text, reason })),
)('fails the lane of one of the $kind: $reason', async ({ kind, text, reason }) => {
  const result = await gate({ [kind]: [write('input', text)] });
  expect(result).toMatchObject({
    verdict: 'INCONCLUSIVE',
    lanes: [{ outcome: 'FAILED', reason: expect.stringMatching(reason) }],
  });
});

it('names what is wrong with its arguments', async () => {
  const refusal = (words) => ({ name: 'UserError', message: expect.stringContaining(words) });
  mkdirSync(join(home, 'empty'));
  await expect(gate({ sarifs: [join(home, 'gone')] })).rejects.toMatchObject(refusal('no such file'));
  await expect(gate({ dir: join(home, 'gone'), scan: true })).rejects.toMatchObject(refusal('not a folder'));
  await expect(gate({ dir: join(home, 'empty'), scan: true })).rejects.toMatchObject(refusal('no file to scan'));
});

it('scans what git does not ignore, and everything where there is no git', async () => {
  const blocked = async () =>
    (await gate({ scan: true })).findings.map(({ file }) => file).filter((file) => file !== 'src/a.js');
  write('code/.gitignore', 'built/\n');
  for (const folder of ['built', 'inner', 'src']) write(`code/${folder}/b.js`, UNSAFE);
  expect(await blocked()).toEqual(['built/b.js', 'inner/b.js', 'src/b.js']);

  for (const cwd of [dir, join(dir, 'inner')]) execFileSync('git', ['init', '-q'], { cwd });
  expect(await blocked()).toEqual(['inner/b.js', 'src/b.js']);
}, 60_000);

it('does not pass code that is too large to scan', async () => {
  write('code/src/a.js', `${'// filler\n'.repeat(LIMITS.fileBytes / 10 + 1)}${UNSAFE}`);
  expect(await gate({ scan: true })).toMatchObject({ verdict: 'INCONCLUSIVE', lanes: [{ uncovered: ['src/a.js'] }] });
}, 60_000);

it('scans a file whatever its name holds', async () => {
  const names = [' a.js', 'b\\c.js', 'c:d.js', 'e\nf.js'];
  for (const name of names) write(`code/${name}`, UNSAFE);
  const { findings } = await gate({ scan: true });
  expect(findings.filter(({ blocks }) => blocks).map(({ file }) => file)).toEqual(expect.arrayContaining(names));
}, 60_000);

it('keeps what a reviewer says of itself', async () => {
  const said = { confidence: 0.7, clear: ['the count'] };
  const { lanes } = await gate({ reports: [write('report.json', JSON.stringify({ ...said, findings: [] }))] });
  expect(lanes).toMatchObject([said]);
});
