import { readFileSync, writeFileSync } from 'node:fs';
import { afterEach, beforeEach, expect, it } from 'vitest';
import { git } from '../../cli/git.ts';
import { deleteBranch, pullBase } from '../../cli/tidy-checkout.ts';
import { newFolder } from '../support/files.ts';

const home = process.cwd();
let folder: string;
let merged: string;

function commit(text) {
  writeFileSync('file', text);
  git('add', 'file');
  git('-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '-m', text);
  return git('rev-parse', 'HEAD').out;
}
const copies = () => ({
  local: git('show-ref', 'heads/work').ok,
  remote: git('ls-remote', 'origin', 'work').out !== '',
});

beforeEach(() => {
  folder = newFolder();
  process.chdir(folder);
  git('init', '--bare', 'origin');
  git('init', '-b', 'main', 'clone');
  process.chdir('clone');
  git('remote', 'add', 'origin', '../origin');
  commit('first');
  git('switch', '-c', 'work');
  merged = commit('merged');
  git('push', 'origin', 'work', 'work:main');
});
afterEach(() => {
  process.chdir(home);
});

it('pulls the base and deletes both copies of the branch, and may be repeated', () => {
  expect([...pullBase('main'), ...deleteBranch('work', merged), ...deleteBranch('work', merged)]).toEqual([]);
  expect(git('rev-parse', 'main').out).toBe(merged);
  expect(copies()).toEqual({ local: false, remote: false });
});

it('keeps a branch that has commits beyond the merge', () => {
  commit('later');
  git('push', 'origin', 'work');
  expect([...pullBase('main'), ...deleteBranch('work', merged)]).toHaveLength(2);
  expect(copies()).toEqual({ local: true, remote: true });
});

it('leaves uncommitted changes where they are', () => {
  writeFileSync('file', 'unsaved');
  expect(pullBase('main')).toEqual([expect.stringContaining('uncommitted changes')]);
  expect(deleteBranch('work', merged)).toEqual([expect.stringContaining('local branch work was kept')]);
  expect(readFileSync('file', 'utf8')).toBe('unsaved');
});
