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
  /** What the file must say, where its name is not enough. */
  holds?: RegExp;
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
    name: /^([\w-]+[_-])?(out|output|results?|logs?|diff|patch)\d*\.txt$|\.(out|lcov)$|^lcov\.info$/i,
    where: 'root',
  },
  {
    what: 'report',
    name: /^(unit_)?(test|implementation|fix|changes?|refactor(ing)?)_(\w+_)?(summary|report)\w*\.(md|txt)$/i,
    where: 'root',
  },
  { what: 'plan', name: /^(test_)?plan\.(md|sh)$/, where: 'root' },
  {
    what: 'one-off script',
    name: /^(repro|reproduce|scratch|tmp|dummy)(_\w+|\d*)\.([cm]?js|ts|py|rb|sh)$/i,
    where: 'root',
  },
  {
    what: 'one-off script',
    name: /^((fix|patch)(_\w+|\d*)|\w+_patch)\.([cm]?js|ts|py|rb|sh)$/i,
    where: 'root',
    // A module may have such a name too, but does not rewrite files.
    holds: /writeFileSync|\.write(_text)?\(|\bsed -i/,
  },
];

export function findScratchFiles(files: ChangedFile[]): Corner[] {
  return files.flatMap(({ path, status, previousPath, patch }): Corner[] => {
    const isNew = status === 'added' || status === 'copied' || (previousPath !== undefined && !kindOf(previousPath));
    const kind = isNew && kindOf(path, patch);
    return kind
      ? [{ rule: 'scratch-file', file: path, line: null, title: `Adds the stray ${kind.what} ${quoted(path)}` }]
      : [];
  });
}

function kindOf(path: string, patch = ''): ScratchKind | undefined {
  if (KEPT.test(path)) return undefined;
  const fileName = path.slice(path.lastIndexOf('/') + 1);
  const isAt = { anywhere: true, 'outside-tests': partOf(path) !== 'test', root: fileName === path };
  return SCRATCH.find(
    ({ name, where, unless, holds }) =>
      isAt[where] && name.test(fileName) && !unless?.test(path) && (holds?.test(patch) ?? true),
  );
}
