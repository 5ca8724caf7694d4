/** Makes a session's clone ready for an agent: the job's tree, with what `setup` makes of it. */

import { cpSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { JobOrder, JobResult } from '../../shared/agents/protocol.ts';
import { oneLine } from '../../shared/base/text.ts';
import { isLockFile } from '../../shared/review/change/file-kinds.ts';
import { partOf } from '../../shared/review/corners/parts.ts';
import { type Machine, runSetup, type SetupJob, type Watch } from '../agent.ts';
import { isFolder, remove } from '../folders.ts';
import { fromBytes, type Git, writeGitDir } from '../git/git.ts';
import { compareTrees, replay, treeOf } from '../git/trees.ts';
import { removeBuild } from './built.ts';
import type { Prepared, Session } from './session.ts';
import { NO_CONVERSIONS } from './session.ts';
import { findAmong, listNew, takeSnapshot } from './snapshot.ts';

/** What the agent's git shows: `parents` are its HEAD and, in a merge, its MERGE_HEAD. */
interface View {
  order: Pick<JobOrder, 'base' | 'branch'>;
  base: string;
  parents: [string] | [string, string];
  leftOut?: string[];
}

const CONFIG = '[core]\nprecomposeUnicode = true\n[user]\nname = jules-agent\nemail = jules-agent@localhost\n';

const asIgnoreLine = (path: string) => `/${path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?')}\n`;

/** Ignored files stay. Git replaces a link that is in a file's way, and never writes through one. */
export async function checkOut(session: Session, tree: string, view: View): Promise<void> {
  await session.git(['read-tree', '--reset', '-u', tree]);
  await renewDotGit(session, view);
}

async function renewDotGit({ git, place }: Session, { order, base, parents, leftOut = [] }: View) {
  const dotGit = join(place.clone, '.git');
  await remove(dotGit);
  const [head, merging] = parents;
  const refs = {
    [`refs/remotes/origin/${order.base}`]: base,
    [`refs/heads/${order.base}`]: base,
    ...(order.branch && { [`refs/heads/${order.branch}`]: head }),
  };
  writeGitDir(dotGit, {
    HEAD: `${order.branch ? `ref: refs/heads/${order.branch}` : head}\n`,
    ...(merging && { MERGE_HEAD: `${merging}\n` }),
    'packed-refs': Object.entries(refs)
      .map(([name, sha]) => `${sha} ${name}\n`)
      .join(''),
    config: CONFIG,
    'objects/info/alternates': `${join(git.gitDir, 'objects')}\n`,
    'info/attributes': NO_CONVERSIONS,
    'info/exclude': Buffer.from(leftOut.map(asIgnoreLine).join(''), 'latin1'),
  });
  // Git goes by the index's own time to know which files it must read again.
  cpSync(join(git.gitDir, 'index'), join(dotGit, 'index'), { preserveTimestamps: true });
}

const MANIFEST = new RegExp(
  `^(${String.raw`package\.json pnpm-workspace\.yaml deno\.jsonc? pyproject\.toml setup\.(py|cfg) pipfile
  .*(requirements|constraints).*\.(txt|in) environment\.ya?ml pixi\.toml cargo\.toml go\.(mod|work) gemfile .*\.gemspec
  composer\.json mix\.exs pubspec\.yaml podfile package\.swift pom\.xml .*\.gradle(\.kts)? libs\.versions\.toml
  build\.sbt .*\.(cs|fs|vb)proj directory\.packages\.props`.replace(/\s+/g, '|')})$`,
  'i',
);

export const namesDependencies = (path: string) =>
  isLockFile(path) || MANIFEST.test(posix.basename(path)) || /(^|\/)requirements\/[^/]+\.txt$/.test(path);

export interface Preparation {
  machine: Machine;
  session: Session;
  setup?: string;
  tree: string;
  view: View;
  /** What `setup` built of other code is built again. An agent can do that for itself. */
  buildsAfresh?: boolean;
  /** Gives a program the time that the job has left. */
  watch(): Watch;
}

/** `ended` is the result of a job that cannot go on. `setupFailure` is for the agent, whose own files caused it. */
type Readiness = { prepared: Prepared; setupFailure?: string } | { ended: JobResult; isOnBase: boolean };

/** A larger new folder is ignored whole, as an installation. In a smaller one each file is named, since the agent may add its own. */
const MOST_NAMED_IN_FOLDER = 200;

async function listMade(git: Git, wasThere: Set<string>): Promise<string[]> {
  const [files, outermost] = await Promise.all([listNew(git), listNew(git, '--directory', '--no-empty-directory')]);
  const groups = new Map(outermost.map((path) => [path, [] as string[]]));
  for (const file of files) if (!wasThere.has(file)) groups.get(findAmong(groups, file) ?? '')?.push(file);
  return [...groups].flatMap(([folder, inside]) => (inside.length > MOST_NAMED_IN_FOLDER ? folder : inside));
}

/** Runs `setup` on the tree that is checked out, and notes what it did to the clone. */
async function setUp({ machine, session, watch }: Preparation, job: SetupJob, before: Prepared): Promise<Readiness> {
  const wasThere = new Set(job.on === 'base' ? [] : await listNew(session.git));
  const { result, hosts } = await runSetup(machine, session.place, job, watch());
  // An agent can mend its own files, but not the base's, nor a lack of time or of room on the disk.
  const canBeMended = job.on === 'agent-files' && result.outcome === 'failed' && !result.timed_out;
  if (result.outcome !== 'done' && !(canBeMended && isFolder(session.place.clone)))
    return { ended: result, isOnBase: job.on === 'base' };

  const { tree, faults } = await takeSnapshot(session, 'all');
  const made = await listMade(session.git, wasThere);
  const named = oneLine(fromBytes(made.slice(0, 20).join(', ')));
  if (made.length > 0) watch().onProgress(`Left out of the change, since setup made it: ${named}`);

  const { from } = before.bySetup;
  const prepared: Prepared = {
    setup: job.command,
    hosts: job.on === 'base' ? hosts : before.hosts,
    setUpOn: result.outcome === 'done' ? from : before.setUpOn,
    bySetup: { from, to: tree },
    leftOut: [...new Set([...before.leftOut, ...made, ...Object.values(faults).flat()])],
  };
  return { prepared, setupFailure: canBeMended ? result.reason : undefined };
}

const untouched = (tree: string): Prepared => ({
  hosts: [],
  setUpOn: tree,
  bySetup: { from: tree, to: tree },
  leftOut: [],
});

/** Only here does `setup` get its credentials and the internet, so nothing that an agent wrote may be there. */
async function prepareAfresh(preparation: Preparation): Promise<Readiness> {
  const { session, setup, tree, view } = preparation;
  session.startAfresh();
  if (setup === undefined) return { prepared: untouched(tree) };
  const base = await treeOf(session.git, view.base);
  await checkOut(session, base, { order: { base: view.order.base }, base: view.base, parents: [view.base] });
  return setUp(preparation, { command: setup, on: 'base', hosts: [] }, untouched(base));
}

export async function prepareClone(preparation: Preparation): Promise<Readiness> {
  const { session, setup, tree, view } = preparation;
  const { git } = session;
  const kept = session.state.prepared;
  if (kept) session.save({ prepared: undefined });
  const earlier = kept && kept.setup === setup ? { prepared: kept } : await prepareAfresh(preparation);
  if ('ended' in earlier) return earlier;

  const shown = await replay(git, earlier.prepared.bySetup, tree);
  const current = { ...earlier.prepared, bySetup: { from: tree, to: shown } };
  await checkOut(session, shown, { ...view, leftOut: current.leftOut });
  if (setup === undefined) return { prepared: current };
  const sinceSetup = await compareTrees(git, current.setUpOn, tree);
  const isOtherCode = preparation.buildsAfresh && sinceSetup.some(({ path }) => partOf(fromBytes(path)) !== 'other');
  const mustBuild = isOtherCode && (await removeBuild(session, setup));
  if (!mustBuild && !sinceSetup.some(({ path }) => namesDependencies(path))) return { prepared: current };

  const again = await setUp(preparation, { command: setup, on: 'agent-files', hosts: current.hosts }, current);
  if ('prepared' in again) await renewDotGit(session, { ...view, leftOut: again.prepared.leftOut });
  return again;
}
