import pMap from 'p-map';
import { REVIEW_WORKFLOW, type Repository } from '../../github/github.ts';
import { isCiFile } from '../../review/change/ci-files.ts';
import { readTriggers, type Triggers } from './triggers.ts';

/** The CI that a commit's files set up. */
export interface CiConfig {
  /** By file. Those that are turned off are left out. */
  workflows: Map<string, Triggers | undefined>;
  /** The files of other CI systems. */
  others: string[];
}

/** CI obeys these, but they start none. */
const STARTS_NOTHING = /^(\.github|\.gitlab|\.ci|action\.ya?ml)$/i;

export async function readCiConfig(github: Repository, commit: string): Promise<CiConfig> {
  const [root, folder] = [await github.listFolder(commit), await github.listFolder(commit, ['.github', 'workflows'])];
  const files = [...folder]
    .map(([name, sha]) => ({ file: `.github/workflows/${name}`, sha }))
    .filter(({ file }) => /\.ya?ml$/.test(file) && file !== REVIEW_WORKFLOW);
  const disabled = files.length > 0 ? await github.disabledWorkflows() : [];
  const workflows = await pMap(
    files.filter(({ file }) => !disabled.includes(file)),
    async ({ file, sha }) => [file, readTriggers((await github.readBlob(sha)).toString())] as const,
    { concurrency: 8 },
  );
  return {
    workflows: new Map(workflows),
    others: [...root.keys()].filter((name) => isCiFile(name) && !STARTS_NOTHING.test(name)),
  };
}
