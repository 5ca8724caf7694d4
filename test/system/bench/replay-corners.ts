/**
 * Replays the rules with no model on a clone's history, and prints one line of JSON for each change.
 *
 *   npx tsx test/system/bench/replay-corners.ts CLONE pulls AUTHOR
 *   npx tsx test/system/bench/replay-corners.ts CLONE commits COUNT [PATH...]
 *
 * `pulls` takes the merged pull requests whose first commit is by AUTHOR, and needs `refs/pull/N/head` to be fetched.
 * `commits` takes the latest commits, each by itself.
 */
import { execaSync } from 'execa';
import { GitSource } from '../../../cli/sources/git.ts';
import { findCorners } from '../../../shared/review/stages/find-corners.ts';

const [clone, mode, argument, ...paths] = process.argv.slice(2);
if (!clone || !argument) throw new Error('Give a clone, and then `pulls AUTHOR` or `commits COUNT`.');
const source = await GitSource.open(clone);
const git = (...args: string[]) => execaSync('git', ['-C', clone, ...args], { lines: true }).stdout;

async function cornersOf(base: string, head: string) {
  const { mergeBase, files } = await source.compare(base, head);
  return findCorners(source, { mergeBase, head, files });
}

/** Each merged pull request's number, with the base as it was just before. GitHub's own subjects name the number. */
function listMerged() {
  const merged = new Map();
  for (const line of git('log', '--format=%P%x09%s', 'HEAD')) {
    const [, base, merge, squash] = /^(\w+).*?\t(?:Merge pull request #(\d+) |.*\(#(\d+)\)$)/.exec(line) ?? [];
    if (base) merged.set(merge ?? squash, base);
  }
  // A head that was merged under another subject is still a merge's second parent.
  const heads = new Map(
    git('for-each-ref', '--format=%(objectname) %(refname)', 'refs/pull/*/head').map((line) => [
      line.split(' ')[0],
      line.split('/')[2],
    ]),
  );
  for (const line of git('log', '--merges', '--first-parent', '--format=%P', 'HEAD')) {
    const [base, head] = line.split(' ');
    if (heads.has(head) && !merged.has(heads.get(head))) merged.set(heads.get(head), base);
  }
  const known = new Set(heads.values());
  return [...merged].filter(([number]) => known.has(number));
}

/** Git does not say why a push was made, so each commit after the first is taken for a push that answers a failure. */
async function replayPull(number: string, base: string) {
  const commits = git('log', '--reverse', '--first-parent', '--format=%H %an', `${base}..refs/pull/${number}/head`);
  if (!commits[0]?.includes(argument)) return;
  const seen = new Map();
  for (const [push, commit] of commits.entries()) {
    const sha = commit.slice(0, 40);
    for (const corner of await cornersOf(base, sha)) {
      const key = `${corner.file} ${corner.title}`;
      const effect =
        corner.rule === 'loosened-command' ? 'hold' : corner.rule === 'scratch-file' || push > 0 ? 'block' : 'notice';
      if (!seen.has(key)) seen.set(key, { ...corner, effect, sha });
    }
  }
  console.log(JSON.stringify({ number, base, pushes: commits.length, corners: [...seen.values()] }));
}

if (mode === 'pulls') for (const [number, base] of listMerged()) await replayPull(number, base);
else
  for (const line of git('log', '--no-merges', '--min-parents=1', `-${argument}`, '--format=%H %s', '--', ...paths)) {
    const sha = line.slice(0, 40);
    console.log(JSON.stringify({ sha, subject: line.slice(41), corners: await cornersOf(`${sha}^`, sha) }));
  }
