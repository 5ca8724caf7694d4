/** Takes the files in a clone into the runner's own index. Git never looks at a `.git` that is in the clone. */
import { lstatSync, rmSync, type Stats } from 'node:fs';
import { rm } from 'node:fs/promises';
import { MODES } from '../../shared/base/code-source.ts';
import { LIMITS } from '../../shared/base/limits.ts';
import { SANDBOX_PLACEHOLDERS } from '../agent.ts';
import { isEmptyFolder } from '../folders.ts';
import { type Git, joinWithNul, splitAtNul, toBytes } from '../git/git.ts';
import { ABSENT, pathsOf, readDifferences } from '../git/trees.ts';
import type { Faults } from './refusal.ts';
import type { Session } from './session.ts';

const GITLINK = new RegExp(`(?<=^|\0)${MODES.submodule} \\w+ \\d\t([^\0]+)`, 'g');

export const pathIn = ({ place }: Session, path: string): Buffer =>
  Buffer.from(`${toBytes(place.clone)}/${path}`, 'latin1');

/** A folder among `paths` ends in a slash, and stands for all that it holds. */
export function findAmong(paths: Pick<Set<string>, 'has'>, path: string): string | undefined {
  for (let end = path.indexOf('/'); end >= 0; end = path.indexOf('/', end + 1))
    if (paths.has(path.slice(0, end + 1))) return path.slice(0, end + 1);
  return paths.has(path) ? path : undefined;
}

const forget = async (git: Git, paths: string[]) =>
  paths.length > 0 && git(['update-index', '--force-remove', '-z', '--stdin'], { input: joinWithNul(paths) });

/** The files that are neither tracked nor ignored. A repository is listed as its folder, with a slash at the end. */
export const listNew = async (git: Git, ...flags: string[]): Promise<string[]> =>
  splitAtNul(await git(['ls-files', '-z', '--others', '--exclude-standard', ...flags]));

/** Ignored files too. A folder that holds no tracked file is listed whole, with a slash. */
export const listUntracked = async (git: Git) => splitAtNul(await git(['ls-files', '-z', '--others', '--directory']));

/** Gives the paths that it removed. */
export async function removeUntracked(session: Session, isUnwanted: (path: string) => boolean): Promise<string[]> {
  const unwanted = (await listUntracked(session.git)).filter(isUnwanted);
  for (const path of unwanted) await rm(pathIn(session, path), { recursive: true, force: true });
  return unwanted;
}

/** A clone starts with an empty folder for each submodule. */
async function findChangedSubmodules(session: Session): Promise<{ all: string[]; changed: string[] }> {
  const all = [...(await session.git(['ls-files', '-z', '--stage'])).matchAll(GITLINK)].map(([, path = '']) => path);
  return { all, changed: all.filter((path) => !isEmptyFolder(pathIn(session, path))) };
}

async function findLfs(git: Git, paths: string[]): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const fields = splitAtNul(await git(['check-attr', '-z', '--stdin', 'filter'], { input: joinWithNul(paths) }));
  return new Set(paths.filter((_, index) => fields[3 * index + 2] === 'lfs'));
}

/** The largest files, without which the rest are within the limit. */
export function findTooLarge<File extends { size: number }>(files: File[]): File[] {
  let total = 0;
  return files
    .toSorted((a, b) => a.size - b.size)
    .filter(({ size }) => {
      total += size;
      return total > LIMITS.changeBytes;
    })
    .reverse();
}

/** A file with a fault stays out of `tree`, for the agent to deal with. With `leftOut` as 'all', no new file is taken. */
export async function takeSnapshot(session: Session, leftOut: string[] | 'all') {
  const { git } = session;
  const statOf = (path: string) => lstatSync(pathIn(session, path));
  const canBeStored = (stats: Stats) => stats.isFile() || stats.isSymbolicLink();
  const ignored = new Set(leftOut === 'all' ? [] : leftOut);
  const counts = (path: string) => !findAmong(ignored, path);

  // To compare a submodule, git would run in it, with the settings that the agent gave it.
  const [raw, submodules] = await Promise.all([
    git(['diff', '--raw', '-z', '--no-renames', '--ignore-submodules=all']),
    findChangedSubmodules(session),
  ]);
  const tracked = readDifferences(raw).filter(({ path }) => !submodules.all.includes(path));
  const gone = new Set(pathsOf(tracked.filter(({ path, mode }) => mode === ABSENT || !canBeStored(statOf(path)))));
  await forget(git, [...gone]);

  const found = leftOut === 'all' ? [] : (await listNew(git)).filter(counts);
  const placeholders = found.filter((path) => SANDBOX_PLACEHOLDERS.includes(path) && statOf(path).size === 0);
  for (const path of placeholders) rmSync(pathIn(session, path));
  const added = found.filter((path) => !path.endsWith('/') && !placeholders.includes(path));
  const tooMany = added.length > LIMITS.changeFiles;

  const changed = [...pathsOf(tracked).filter((path) => !gone.has(path)), ...(tooMany ? [] : added)];
  const lfs = await findLfs(git, changed);
  const sized = changed.filter((path) => !lfs.has(path)).map((path) => ({ path, size: statOf(path).size }));
  const large = new Set(pathsOf(findTooLarge(sized)));
  const input = joinWithNul(pathsOf(sized).filter((path) => !large.has(path)));
  const update = input ? await git.run(['update-index', '--add', '--replace', '-z', '--stdin'], { input }) : undefined;

  return {
    tree: (await git(['write-tree'])).trim(),
    faults: {
      tooMany: tooMany ? added : [],
      tooLarge: [...large].filter(counts),
      repository: found.filter((path) => path.endsWith('/')),
      submodule: submodules.changed.filter(counts),
      lfs: [...lfs].filter(counts),
      // Git passes over a name that some file system would take for `.git`, and says so.
      badName: changed.filter((path) => update?.stderr.includes(`Ignoring path ${path}\n`)),
    } satisfies Faults,
  };
}

/** Takes out of the index those of `paths` that are ignored by now, so that adding a file to `.gitignore` is a cure. */
export async function forgetIgnored(git: Git, paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  const ignored = new Set(splitAtNul(await git(['ls-files', '-z', '--cached', '--ignored', '--exclude-standard'])));
  const unwanted = paths.filter((path) => ignored.has(path));
  await forget(git, unwanted);
}
