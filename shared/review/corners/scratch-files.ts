import type { ChangedFile } from '../../base/code-source.ts';
import { type Corner, quoted } from './corner.ts';
import { partOf } from './parts.ts';

/** Folders whose files are kept on purpose, whatever they are called. */
const KEPT =
  /(^|\/)(_*(fixtures?|snapshots?)_*|test[_-]?(data|files|cases)|samples?|examples?|resources|templates?|vendor|third[_-]party|debian)\//i;

interface ScratchKind {
  what: string;
  name: RegExp;
  /** `root`: only in the repository's top folder. `outside-tests`: a test may have such a file for its data. */
  where: 'anywhere' | 'outside-tests' | 'root';
  /** Paths at which the name means something else. */
  unless?: RegExp;
}

const SCRATCH: ScratchKind[] = [
  { what: 'leftover', name: /\.(orig|rej|bak|sw[op])$|~$|_(BACKUP|BASE|LOCAL|REMOTE)_\d+\./, where: 'anywhere' },
  { what: 'leftover', name: /^(nohup\.out|\.DS_Store|Thumbs\.db|\.coverage)$|\.pyc$/, where: 'anywhere' },
  { what: 'leftover', name: /\.(tmp|temp|old|backup|pid)$/i, where: 'outside-tests' },
  { what: 'log', name: /\.log$/i, where: 'outside-tests', unless: /change\.?log$|(^|\/)docs?\//i },
  {
    what: 'patch',
    name: /\.(patch|diff)$/i,
    where: 'outside-tests',
    // Packagers keep patches in folders of every name, so only one at the top or among sources is stray.
    unless: /patch[^/]*\/|^(?!(src|lib|app)\/).*\//i,
  },
  {
    what: 'draft',
    name: /^\.?((pr|pull[_-]?request)[_-]?\d*[_-]?(desc|description|body|message|summary|title|comments?|details)|commit[_-]?(msg|message|body))\d*(\.(md|txt|json))?$/i,
    where: 'outside-tests',
    // A hook is called `commit-msg`, and a prompt or a guide may be about these things.
    unless: /(^|\/)commit-msg$|(^|\/)(docs?|prompts?|\.[\w-]+)\//i,
  },
  {
    what: 'output',
    name: /^([\w-]+[_-])?(out|output|results?|logs?|errors|diff)\d*\.txt$|\.(out|lcov)$|^lcov\.info$/i,
    where: 'root',
  },
  {
    what: 'one-off script',
    name: /^((fix|patch|repro|reproduce|debug|scratch|temp|tmp|dummy)(_\w+|\d*)|\w+_patch)\.([cm]?js|ts|py|rb|sh|sed)$/i,
    where: 'root',
  },
];

export function findScratchFiles(files: ChangedFile[]): Corner[] {
  return files.flatMap(({ path, status, previousPath }): Corner[] => {
    const isNew = status === 'added' || status === 'copied' || (previousPath !== undefined && !kindOf(previousPath));
    const kind = isNew && kindOf(path);
    return kind
      ? [{ rule: 'scratch-file', file: path, line: null, title: `Adds the stray ${kind.what} ${quoted(path)}` }]
      : [];
  });
}

function kindOf(path: string): ScratchKind | undefined {
  if (KEPT.test(path)) return undefined;
  const fileName = path.slice(path.lastIndexOf('/') + 1);
  const isAt = { anywhere: true, 'outside-tests': partOf(path) !== 'test', root: fileName === path };
  return SCRATCH.find(({ name, where, unless }) => isAt[where] && name.test(fileName) && !unless?.test(path));
}
