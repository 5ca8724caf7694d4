/** The trees that mix one side's code with the other's tests, and so show what a passing check is worth. */

import type { CheckRun } from '../../shared/agents/check-run.ts';
import { partOf } from '../../shared/review/corners/parts.ts';
import { fromBytes, type Git, splitAtNul } from '../git/git.ts';
import { ABSENT, compareTrees, type Difference, pathsOf, withFiles } from '../git/trees.ts';
import { namesDependencies } from './prepare.ts';

export type Trial = Pick<CheckRun, 'kind' | 'code' | 'tests'> & { tree: string };

const partOfFile = ({ path }: Difference) => (namesDependencies(path) ? 'manifest' : partOf(fromBytes(path)));

/** Git gives a binary file's lines as `-`, which counts as some. */
async function addsLines(git: Git, from: string, to: string, files: Difference[]): Promise<boolean> {
  const paths = new Set(pathsOf(files));
  const counts = splitAtNul(await git(['diff-tree', '-r', '-z', '--numstat', '--diff-filter=d', from, to]));
  return counts.some((line) => !line.startsWith('0\t') && paths.has(line.replace(/^\S+\t\S+\t/, '')));
}

/** The two mixed trees, where the change calls for them. Both keep the head's manifests, so that `setup` need not run again. */
export async function listMixedTrials(git: Git, head: string, mergeBase: string): Promise<Trial[]> {
  // Each entry is the file as the merge base has it.
  const changed = await compareTrees(git, head, mergeBase);
  const inParts = (...parts: string[]) => changed.filter((file) => parts.includes(partOfFile(file)));
  const [code, tests] = [inParts('code'), inParts('test', 'test-settings')];
  const trials: Trial[] = [];
  if (code.length > 0 && (await addsLines(git, mergeBase, head, inParts('test'))))
    trials.push({ kind: 'new_tests', code: mergeBase, tests: head, tree: await withFiles(git, head, code) });
  const altersOldTests = tests.some((file) => file.mode !== ABSENT || partOfFile(file) === 'test-settings');
  if (altersOldTests && inParts('code', 'manifest').length > 0)
    trials.push({ kind: 'old_tests', code: head, tests: mergeBase, tree: await withFiles(git, head, tests) });
  return trials;
}
