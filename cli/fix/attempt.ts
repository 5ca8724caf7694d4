import { existsSync, readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { steers } from '../../shared/review/change/file-kinds.ts';
import type { Checkout } from '../local/checkout.ts';
import { inCopy } from '../local/copy.ts';
import type { Fixer } from './fixer.ts';

/** What a fixer made of a tree. A patch is in git's binary form. `refused` says why there is none to use. */
export type Attempt = { patch: Buffer } | { refused: string };

const IGNORE_OR_SETTINGS = /^(\..*ignore|\.gitmodules|\.?jules-agent\.toml)$/i;
/** pytest, mypy and ruff put an ignore file in the cache that they make. */
const IN_A_CACHE = /(^|\/)\.\w+_cache\/\.gitignore$/;

/** Git lists a repository within the copy as a folder. */
const isProtected = (path: string) =>
  steers(path) || path.endsWith('/') || IGNORE_OR_SETTINGS.test(posix.basename(path));

/** The fixer edits a copy, so one that fails, hangs or is interrupted has touched nothing of the person's. */
export const attemptFix = (checkout: Checkout, fixer: Fixer, revision: string, prompt: string) =>
  inCopy(checkout, revision, async (place, call): Promise<Attempt> => {
    const git = (...args: string[]) => checkout.git(args, call);
    const list = async (...args: string[]) => (await git(...args)).split('\0').filter(Boolean);
    const before = await git('write-tree');

    await fixer.edit(place, prompt);

    const touched = await list('ls-files', '-z', '--others', '--modified');
    const forbidden = touched.filter((path) => isProtected(path) && !IN_A_CACHE.test(path));
    const ownGit = join(place.clone, '.git');
    if (existsSync(ownGit) && readdirSync(ownGit).length > 0) forbidden.push('.git/');
    if (forbidden.length > 0) {
      const named = forbidden.slice(0, 5).join(', ');
      return {
        refused: `${fixer.name} touched a settings, steering or ignore file (${named}), so its fix was undone.`,
      };
    }
    await git('add', '--all');
    const flags = ['-r', '--binary', '--no-ext-diff', '--no-textconv'];
    const patch = await checkout.bytes(['diff-tree', ...flags, before, await git('write-tree')], call);
    return patch.length > 0 ? { patch } : { refused: `${fixer.name} changed nothing.` };
  });

export const APPLY = ['apply', '--whitespace=nowarn', '--no-ignore-whitespace'];
