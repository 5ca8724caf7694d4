/** Whether `setup` builds the project, as npm's `prepare` does. Its build of the base must then not be tested as another tree's. */

import type { Session } from './session.ts';
import { removeUntracked } from './snapshot.ts';

const BUILT =
  /(^|\/)(dist|build|lib|out|esm|cjs|target|bin|obj|gen|generated|\.next)\/$|\.([cm]?js|so|pyd|o|a|class|jar|wasm)$/;
/** These copy the project to a place of their own, and may leave no trace in the clone. */
const INSTALLS_A_COPY =
  /\bpip3? install(?![^\n;&|]*\s(-e|--editable)\b)[^\n;&|]*\s["']?\.(\[[\w, -]*\])?["']?(\s|;|$)|\bsetup\.py install\b/;

/** Removes what `setup` has built, and says whether it must build again. */
export async function removeBuild(session: Session, setup: string): Promise<boolean> {
  const built = await removeUntracked(session, (path) => BUILT.test(path));
  return built.length > 0 || INSTALLS_A_COPY.test(setup);
}
