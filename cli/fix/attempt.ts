import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { inScratchFolder } from '../../runner/program/scratch.ts';
import { steers } from '../../shared/review/change/file-kinds.ts';
import { RULE_FILES } from '../../shared/review/change/repo-rules.ts';
import { type BackendOptions, editWith } from '../backends/index.ts';
import type { Checkout } from '../local/checkout.ts';

/** What a fixer made of a tree. A patch is in git's binary form. `refused` says why there is none to use. */
export type Attempt = { patch: Buffer } | { refused: string };

/** A link is checked out as a plain file, so that no edit can follow it out of the copy. */
const IN_COPY = ['core.symlinks=false', 'core.sparseCheckout=false'];
const IGNORE_OR_SETTINGS = /^(\..*ignore|\.gitmodules|\.?jules-agent\.toml)$/i;
/** pytest, mypy and ruff put an ignore file in the cache that they make. */
const IN_A_CACHE = /(^|\/)\.\w+_cache\/\.gitignore$/;

/** Git lists a repository within the copy as a folder. */
const isProtected = (path: string) =>
  steers(path) || path.endsWith('/') || IGNORE_OR_SETTINGS.test(posix.basename(path));

/**
 * Lets the fixer edit a copy of `revision`, which holds no repository, no ignored file and none of our settings files.
 * So a fixer that fails, hangs or is interrupted has touched nothing of the person's.
 */
export const attemptFix = (checkout: Checkout, fixer: BackendOptions, revision: string, prompt: string) =>
  inScratchFolder(async (scratch): Promise<Attempt> => {
    const workTree = join(scratch, 'copy');
    const call = { workTree, index: join(scratch, 'index'), settings: IN_COPY };
    const git = (...args: string[]) => checkout.git(args, call);
    const list = async (...args: string[]) => (await git(...args)).split('\0').filter(Boolean);
    mkdirSync(workTree);
    await git('read-tree', revision);
    await git('update-index', '--force-remove', '--', ...RULE_FILES);
    await git('checkout-index', '--all', '--index');
    const before = await git('write-tree');

    await editWith(fixer, workTree, prompt);

    const touched = await list('ls-files', '-z', '--others', '--modified');
    const forbidden = touched.filter((path) => isProtected(path) && !IN_A_CACHE.test(path));
    const ownGit = join(workTree, '.git');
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
