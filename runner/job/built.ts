/** Whether `setup` builds the project, as npm's `prepare` does. Its build of the base must then not be tested as another tree's. */

import { rm } from 'node:fs/promises';
import { type Git, splitAtNul } from '../git/git.ts';
import type { Session } from './session.ts';
import { pathIn } from './snapshot.ts';

const BUILT =
  /(^|\/)(dist|build|lib|out|esm|cjs|target|bin|obj|gen|generated|\.next)\/$|\.([cm]?js|so|pyd|o|a|class|jar|wasm)$/;
/** These copy the project to a place of their own, and may leave no trace in the clone. */
const INSTALLS_A_COPY =
  /\bpip3? install(?![^\n;&|]*\s(-e|--editable)\b)[^\n;&|]*\s["']?\.(\[[\w, -]*\])?["']?(\s|;|$)|\bsetup\.py install\b/;

/** A folder that holds no tracked file is listed whole, with a slash. */
export const listUntracked = async (git: Git) => splitAtNul(await git(['ls-files', '-z', '--others', '--directory']));

/** Removes what `setup` has built, and says whether it must build again. */
export async function removeBuild(session: Session, setup: string): Promise<boolean> {
  const built = (await listUntracked(session.git)).filter((path) => BUILT.test(path));
  for (const path of built) await rm(pathIn(session, path), { recursive: true, force: true });
  return built.length > 0 || INSTALLS_A_COPY.test(setup);
}
