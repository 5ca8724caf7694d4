/** `npm run test:github-api [-- FILTER…]`: runs the tests, and checks their GitHub traffic against GitHub's OpenAPI description. */
import { createReadStream, existsSync } from 'node:fs';
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import envPaths from 'env-paths';
import { execa } from 'execa';
import { checker } from './description.ts';

const VERSION = '24.0.0';
const run = execa({ stdio: 'inherit', preferLocal: true });

// The package unpacks to 400 MB, so it lives in the user's cache.
const cache = join(envPaths('jules-agent', { suffix: '' }).cache, `octokit-openapi-${VERSION}`);
const file = join(cache, 'node_modules/@octokit/openapi/generated/api.github.com.json');
if (!existsSync(file)) await run`npm install --prefix ${cache} --ignore-scripts --no-audit @octokit/openapi@${VERSION}`;
const check = checker(JSON.parse(await readFile(file, 'utf8')));

const sound = {
  method: 'PUT',
  path: '/repos/o/r/pulls/1/merge',
  query: {},
  body: { sha: 'abc' },
  status: 200,
  reply: { sha: 'def', merged: true, message: 'Merged' },
  injected: false,
};
const mistakes = [
  { path: '/repos/o/r/pulls/1/merger' },
  { path: '/repos/o/r/pulls/one/merge' },
  { query: { force: 'true' } },
  { body: { head_sha: 'abc' } },
  { body: { merge_method: 'octopus' } },
  { status: 201 },
  { reply: { merged: true } },
];
const missed = mistakes.filter((mistake) => check({ ...sound, ...mistake }).problems.length === 0);
if (missed.length > 0 || check(sound).problems.length > 0)
  throw new Error(`The check itself is broken. It missed: ${JSON.stringify(missed)}`);
console.log(`The check catches ${mistakes.length} planted mistakes.`);

const records = await mkdtemp(join(tmpdir(), 'jules-agent-records-'));
const record = run({ env: { SANDBOX_RECORDS: records }, reject: false });
const filters = process.argv.slice(2);
const suites = [
  await record`vitest run ${filters}`,
  await record`vitest run --config test/checks.config.ts --exclude test/system/{moto,package,page}/** --passWithNoTests ${filters}`,
];

let checked = 0;
const operations = new Set();
const problems = new Map();
for (const name of await readdir(records)) {
  for await (const line of createInterface(createReadStream(join(records, name)))) {
    const exchange = JSON.parse(line);
    // Stands for codeload.github.com, which is no part of the API.
    if (exchange.path.startsWith('/codeload/')) continue;
    // The description covers REST alone.
    if (exchange.path === '/graphql') continue;
    const { operation = `${exchange.method} ${exchange.path}`, problems: found } = check(exchange);
    checked++;
    operations.add(operation);
    for (const problem of found) problems.set(`${operation}: ${problem}`, exchange.path);
  }
}
await rm(records, { recursive: true });

for (const [problem, example] of problems) console.error(`${problem} (as in ${example})`);
console.log(
  `${checked} exchanges over ${operations.size} operations: ${problems.size} departures from the description.`,
);
process.exitCode = suites.some(({ failed }) => failed) || checked === 0 || problems.size > 0 ? 1 : 0;
