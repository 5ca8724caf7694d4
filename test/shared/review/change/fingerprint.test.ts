import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { GitSource } from '../../../../cli/sources/git.ts';
import { ServiceError } from '../../../../shared/base/errors.ts';
import { describeDifferences } from '../../../../shared/review/change/differences.ts';
import { fingerprintOf, haveSameChange, listChangedBlobs } from '../../../../shared/review/change/fingerprint.ts';
import { readChange } from '../../../../shared/review/stages/read-change.ts';
import { newFolder } from '../../../support/files.ts';

/** Real commits, each `{ from, files }` on a branch named by its index. A file is `[mode, text]`, or null to delete it. */
async function repositoryOf(commits) {
  const folder = newFolder();
  const git = (args, input) => execFileSync('git', args, { cwd: folder, input, encoding: 'utf8', stdio: 'pipe' });
  const entry = ([path, file]) =>
    file ? `M ${file[0]} inline ${path}\ndata ${Buffer.byteLength(file[1])}\n${file[1]}\n` : `D ${path}\n`;
  const commit = ({ from, files }, n) =>
    `commit refs/heads/c${n}\nmark :${n + 1}\ncommitter A <a@example.com> ${n} +0000\ndata 0\n` +
    `${from === undefined ? '' : `from :${from + 1}\n`}${Object.entries(files).map(entry).join('')}\n`;
  git(['init', '-q']);
  git(['fast-import', '--quiet'], commits.map(commit).join(''));
  const shas = git(['rev-parse', ...commits.map((_, n) => `c${n}`)]).split('\n');
  return { source: await GitSource.open(folder), shas, git };
}

const file = (text) => ['100644', text];
/** The two halves are alike, so the same hunk fits either. */
const HALF = 'a\nb\nc\nd\ne\nf\ng\nh\n';
const edited = (line) => HALF.replace('d\n', `d\n${line}`);
const BASE = { 'code.py': file(HALF + HALF), 'logo.png': file('\0one'), other: file('1\n') };

test('two changes have one fingerprint exactly when git lists the same modes and blobs for them', async () => {
  const code = fc
    .tuple(
      fc.constantFrom('100644', '100644', '100755'),
      fc.constantFrom('run()\n', '  run()\n', '\trun()\n', 'run() \n', 'run()\r\n'),
      fc.boolean(),
    )
    .map(([mode, line, isFirst]) => [mode, isFirst ? edited(line) + HALF : HALF + edited(line)]);
  const parts = {
    'code.py': code,
    'logo.png': fc.constantFrom(file('\0one'), file('\0two'), file('\0six'), null),
    added: fc.constantFrom(null, file('other'), ['120000', 'other'], file('')),
    'dir/added': fc.constantFrom(null, file('other')),
  };
  const bases = [BASE, { other: file('2\n') }, { 'code.py': file(`${HALF}${HALF}i\n`) }];
  // Each pair is one change on two bases, or differs in a single file.
  const pair = fc
    .tuple(fc.record(parts), fc.record(parts), fc.constantFrom('none', 'code.py', ...Object.keys(parts)), fc.nat(2))
    .map(([one, other, path, from]) => [
      { from: 0, files: one },
      { from, files: path in other ? { ...one, [path]: other[path] } : one },
    ]);
  const changes = fc.sample(pair, { seed: 13, numRuns: 60 }).flat();
  const { source, shas, git } = await repositoryOf([
    ...bases.map((files, n) => ({ from: n > 0 ? 0 : undefined, files })),
    ...changes,
  ]);

  const [byListing, byFingerprint] = [new Map(), new Map()];
  for (const [n, { from }] of changes.entries()) {
    const [mergeBase, head] = [shas[from], shas[bases.length + n]];
    const listing = git(['diff-tree', '-r', '--raw', '--no-renames', mergeBase, head]);
    const fingerprint = fingerprintOf(await listChangedBlobs(source, { head, mergeBase }));
    expect(listing).toBe(byFingerprint.get(fingerprint) ?? listing);
    expect(fingerprint).toBe(byListing.get(listing) ?? fingerprint);
    byListing.set(listing, fingerprint);
    byFingerprint.set(fingerprint, listing);
  }
  expect(byListing.size).toBeGreaterThan(60);
  expect(byListing.size).toBeLessThan(changes.length - 10);
});

test('a listing that is cut short, or shows no change, makes nothing the same', async () => {
  const revisions = { head: 'a', mergeBase: 'b' };
  const cutShort = () => Promise.reject(new ServiceError('too_large', 'Too many files.'));

  for (const blobs of [cutShort, async () => new Map()])
    expect(await haveSameChange({ blobs }, 'main', revisions, revisions)).toBe(false);
});

const numbered = (length) => Array.from({ length }, (_, n) => `line ${n}\n`);
const WORK = { 'new.js': file(numbered(40).join('')), 'code.py': file(edited('run()\n') + HALF) };

test.each([
  ['one line rewritten', 0, { 'new.js': file(numbered(40).with(7, 'other\n').join('')) }, 2],
  ['lines put in another order', 0, { 'new.js': file(numbered(40).reverse().join('')) }, 78],
  [
    'a line that looks like a header',
    0,
    { 'new.js': file(['++ b/x\n', '@@ -1 +1 @@\n', ...numbered(40)].join('')) },
    2,
  ],
  ['a binary', 0, { 'logo.png': file('\0two') }, 1],
  ['a mode', 0, { 'code.py': ['100755', WORK['code.py'][1]] }, 2],
  ['a hunk in another place', 0, { 'code.py': file(HALF + edited('run()\n')) }, 1],
  [
    'a base that added 500 lines to a changed file',
    1,
    { 'code.py': file(WORK['code.py'][1] + numbered(500).join('')) },
    1,
  ],
  ['151 new lines', 0, { 'more.js': file(numbered(151).join('')) }, undefined],
])('the lines that differ between two patches: %s', async (_, from, files, lines) => {
  const { source, shas } = await repositoryOf([
    { files: BASE },
    { from: 0, files: { 'code.py': file(HALF + HALF + numbered(500).join('')) } },
    { from: 0, files: WORK },
    { from, files: { ...WORK, ...files } },
  ]);
  const read = async (mergeBase, head) => ({
    ...(await readChange(source, {
      head,
      mergeBase,
      baseBranch: 'main',
      rulesAt: mergeBase,
      lanes: ['correctness'],
      ignore: [],
    })),
    blobs: await listChangedBlobs(source, { head, mergeBase }),
  });

  const differences = describeDifferences(await read(shas[0], shas[2]), await read(shas[from], shas[3]), 150);

  expect(differences?.lines).toBe(lines);
});
