import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onExit } from 'signal-exit';

/** The folder is removed afterwards, and also when a signal ends this process. */
export async function inScratchFolder<T>(use: (folder: string) => Promise<T>, parent = tmpdir()): Promise<T> {
  const folder = realpathSync(mkdtempSync(join(parent, 'jules-agent-')));
  const remove = () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  return use(folder).finally(onExit(remove)).finally(remove);
}
