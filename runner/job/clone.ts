/** Puts a tree into a session's clone, with a new `.git` for the agent to look at. */
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import type { JobOrder } from '../../shared/agents/protocol.ts';
import { remove } from '../folders.ts';
import { writeGitDir } from '../git/git.ts';
import { NO_CONVERSIONS, type Session } from './session.ts';

/** What the agent's git shows: `parents` are its HEAD and, in a merge, its MERGE_HEAD. */
export interface View {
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

export async function renewDotGit({ git, place }: Session, { order, base, parents, leftOut = [] }: View) {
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
