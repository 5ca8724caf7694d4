import { expect, it } from 'vitest';
import { isChosen } from './rig.ts';
import { runWholeLoop } from './whole-loop.ts';

/** Its tests need the package that `setup` installs, and `setup` also writes a lock file that is no part of the change. */
const FILES = {
  'jules-agent.toml': 'setup = "npm install --offline --install-links --no-audit"\n',
  '.gitignore': 'node_modules\n',
  'package.json': JSON.stringify({
    type: 'module',
    scripts: { test: 'node test.js' },
    dependencies: { add: 'file:add' },
  }),
  'add/package.json': JSON.stringify({ name: 'add', version: '1.0.0', type: 'module', exports: './index.js' }),
  'add/index.js': 'export default (a, b) => a + b;\n',
  'test.js':
    "import add from 'add';\nimport { mean } from './mean.js';\nconsole.log('Tests passed:', add(mean([1, 3]), 5));\n",
};
const MEAN = 'export const mean = (all) => all.reduce((a, b) => a + b) / all.length;';
const MENDED = 'export const mean = (all) => all.reduce((a, b) => a + b, 0) / (all.length || 1);';

it.each(['claude', 'codex'].filter(isChosen))(
  '%s takes a request through setup, its tests, three lanes and a fix to the merge',
  async (name) => {
    const { changed, read } = await runWholeLoop(name, {
      create: (github, repo) => github.createRepo(repo, FILES),
      request: 'Add mean',
      first: `echo '${MEAN}' > mean.js`,
      flaw: { file: 'mean.js', line: 1, title: 'An empty list throws', quote: MEAN },
      fix: `echo '${MENDED}' > mean.js`,
      tests: 'npm test',
      passed: /Tests passed: 7/g,
    });
    expect([changed, read('mean.js')]).toEqual([['mean.js'], `${MENDED}\n`]);
  },
);
