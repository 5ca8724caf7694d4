import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { newFolder } from '../support/files.ts';

/** Top first. A folder may import only from the lines below its own. */
const LAYERS = [
  ['api', 'events', 'sweep'],
  ['commands'],
  ['task'],
  ['publish'],
  ['review'],
  ['worker'],
  ['services'],
  ['jules'],
  ['agents'],
  ['github', 'advisor', 'store', 'waits'],
  ['settings', 'prompts'],
  ['base'],
];
const TASK_LAYERS = [
  ['route.ts', 'step.ts'],
  ['announcing'],
  ['run'],
  ['merging'],
  ['reviewing'],
  ['coding'],
  ['ci'],
  ['pull'],
  ['record'],
];
const TOP_LEVEL = {
  infra: ['statemachines', 'shared'],
  statemachines: ['shared'],
  functions: ['shared'],
  shared: [],
  cli: ['shared', 'local', 'runner'],
  local: ['functions', 'runner', 'shared'],
  runner: ['shared'],
};

const fileIn = (path) => (path.endsWith('.ts') ? path : `${path}/planted.ts`);

/** Plants each import in an empty project that has our lint settings, and says of each whether the lint allows it. */
function lint(imports) {
  const root = newFolder();
  for (const file of ['biome.json', 'layers.grit']) copyFileSync(file, join(root, file));
  const places = imports.map(({ from, to, code = "export * from 'PATH';" }, index) => {
    const file = join(root, dirname(fileIn(from)), `import-${index}.ts`);
    mkdirSync(dirname(file), { recursive: true });
    const path = relative(dirname(file), join(root, fileIn(to))).replace(/^(?!\.)/, './');
    writeFileSync(file, code.replace('PATH', path));
    return `/import-${index}.ts,`;
  });
  const flags = ['lint', '--vcs-enabled=false', '--reporter=github', '--max-diagnostics=none'];
  const { stdout } = spawnSync(resolve('node_modules/.bin/biome'), flags, { cwd: root, encoding: 'utf8' });
  const errors = stdout.match(/^::error title=(plugin|lint\/style\/noRestrictedImports),.*/gm) ?? [];
  return imports.map((planted, index) => ({
    ...planted,
    allowed: !errors.some((error) => error.includes(places[index])),
  }));
}

const everyPair = (parent, layers) => {
  const ranked = layers.flatMap((names, rank) => names.map((name) => ({ path: `${parent}/${name}`, rank })));
  return ranked
    .filter(({ path }) => !path.endsWith('.ts'))
    .flatMap((from) =>
      ranked.map((to) => ({ from: from.path, to: to.path, allowed: to === from || to.rank > from.rank })),
    );
};

test.each([
  ['shared', LAYERS],
  ['shared/task', TASK_LAYERS],
])('everything in %s has a layer, and the lint refuses exactly the imports that do not go down', (parent, layers) => {
  expect(readdirSync(parent).sort()).toEqual(layers.flat().sort());
  const imports = everyPair(parent, layers);
  expect(lint(imports)).toEqual(imports);
});

test('a type, a dynamic import and an import from a subfolder are refused too', () => {
  const imports = [
    "import type { Task } from 'PATH';\nexport type Planted = Task;",
    "export type Planted = import('PATH').Task;",
    "export const load = () => import('PATH');",
    "import 'PATH';",
  ].map((code) => ({ from: 'shared/review/lanes', to: 'shared/task/record', code, allowed: false }));
  expect(lint(imports)).toEqual(imports);
});

test('each top-level folder may import only those listed for it', () => {
  const imports = Object.entries(TOP_LEVEL).flatMap(([from, may]) =>
    [...Object.keys(TOP_LEVEL), 'test'].map((to) => ({ from, to, allowed: to === from || may.includes(to) })),
  );
  expect(lint(imports)).toEqual(imports);
});
