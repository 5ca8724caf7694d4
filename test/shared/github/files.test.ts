import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { expect, test } from 'vitest';
import { LIMITS } from '../../../shared/base/limits.ts';
import { githubWith } from '../../support/github-stand-in.ts';
import { failureOf, reply } from '../../support/loopback.ts';

test.each(['../../other/contents/a', 'a/./b', '/etc/passwd', '', 'a\ud800'])(
  'the path %j is never asked for',
  async (path) => {
    const { repo, requests } = await githubWith({});
    expect(await repo.readFile('abc', path)).toBeUndefined();
    expect(requests).toEqual([]);
  },
);

test('only regular files within the limit are read, whatever their name', async () => {
  const { repo } = await githubWith({
    'GET /contents/a%20b/%252e%252e%3F%23': { type: 'file', size: 2, content: btoa('hi') },
    'GET /contents/dir': [],
    'GET /contents/link': { type: 'symlink' },
    'GET /contents/big': { type: 'file', size: 1_500_000, sha: 'b1', content: '' },
    'GET /git/blobs/b1': { content: btoa('big') },
    'GET /contents/huge': { type: 'file', size: LIMITS.fileBytes + 1 },
  });
  const texts = await Promise.all(['a b/%2e%2e?#', 'dir', 'link', 'big'].map((path) => repo.readFile('abc', path)));
  expect(texts).toEqual(['hi', undefined, undefined, 'big']);
  expect((await failureOf(repo.readFile('abc', 'huge'))).failure).toBe('too_large');
});

const tarOf = (...entries) => {
  const tar = pack();
  for (const [header, content] of entries) tar.entry(header, content);
  tar.finalize();
  return buffer(tar);
};

test('an archive gives its text files, and names the rest', async () => {
  const tar = await tarOf(
    [{ name: 'top/src/a.ts' }, 'code'],
    [{ name: 'top/logo.png' }, Buffer.from([1, 0])],
    [{ name: 'top/big.js' }, 'x'.repeat(LIMITS.fileBytes + 1)],
    [{ name: 'top/link', type: 'symlink', linkname: '../outside' }],
    [{ name: 'top/../outside' }, 'no'],
  );
  const { repo } = await githubWith({ 'GET /tarball/abc': reply(200, gzipSync(tar)) });
  expect(await repo.archive('abc')).toEqual({
    files: new Map([['src/a.ts', 'code']]),
    binaries: ['logo.png'],
    oversized: ['big.js'],
  });
});

test('a small archive that unpacks past the limit is refused', async () => {
  const megabyte = gzipSync((await tarOf([{ name: 'top/zeros' }, Buffer.alloc(2 ** 20)])).subarray(0, -1024));
  const { repo } = await githubWith({ 'GET /tarball/abc': reply(200, Buffer.concat(Array(101).fill(megabyte))) });
  expect((await failureOf(repo.archive('abc'))).failure).toBe('too_large');
}, 60_000);

test('an archive that is cut short is no archive', async () => {
  const gzipped = gzipSync(await tarOf([{ name: 'top/a' }, 'x'.repeat(5000)]));
  const { repo } = await githubWith({ 'GET /tarball/abc': reply(200, gzipped.subarray(0, -20)) });
  expect((await failureOf(repo.archive('abc'))).failure).toBe('unavailable');
});

test('a change that GitHub does not show is told from one with nothing to show', async () => {
  const renamed = (filename, sha) => ({ filename, previous_filename: 'old', status: 'renamed', sha, changes: 0 });
  const empty = { filename: '__init__.py', status: 'added', sha: 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391' };
  const { repo } = await githubWith({
    'GET /compare/main...abc': {
      merge_base_commit: { sha: 'm' },
      files: [renamed('same', '1'), renamed('rewritten', '2'), empty],
    },
    'GET /git/trees/m': { tree: [{ path: 'old', type: 'blob', sha: '1' }] },
  });
  const { files } = await repo.compare('main', 'abc');
  expect(files.map(({ status, patch }) => [status, patch])).toEqual([
    ['renamed', ''],
    ['modified', undefined],
    ['added', ''],
  ]);
});
