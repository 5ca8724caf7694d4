import { parseArgs } from 'node:util';
import { execaSync } from 'execa';
import { install, PINNED } from './install.ts';

/* npm run test:tools -- [TOOL…] [-t TEST_NAME] */

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { test: { type: 'string', short: 't' } },
});
const known = Object.keys(PINNED);
const unknown = positionals.find((name) => !known.includes(name));
if (unknown) {
  console.error(`"${unknown}" is no tool. Choose from ${known.join(', ')}.`);
  process.exit(2);
}
const names = positionals.length > 0 ? positionals : known;
for (const name of names) install(name);

const LOOPBACK_ONLY = [
  ...['unshare', '--net', ...(process.getuid() === 0 ? [] : ['--map-root-user'])],
  ...['sh', '-c', 'ip link set lo up && exec "$@"', 'sh'],
];
// The tools inherit this environment, so it holds none of your keys or settings.
const { PATH, XDG_CACHE_HOME, NO_COLOR } = process.env;
const env = { PATH, XDG_CACHE_HOME, NO_COLOR, TOOLS: names.join() };
const start = ([program, ...args], stdio) => execaSync(program, args, { env, extendEnv: false, reject: false, stdio });

const isolated = !start([...LOOPBACK_ONLY, 'true'], 'ignore').failed;
console.log(
  isolated
    ? 'The tools run in a network namespace that has only loopback.'
    : 'No network namespace could be made (it takes `unshare` and `ip`), so only their settings keep the tools on loopback.',
);
const vitest = [
  process.execPath,
  'node_modules/vitest/vitest.mjs',
  'run',
  '--config',
  'test/system/tools/vitest.config.ts',
];
const only = values.test ? ['-t', values.test] : [];
process.exitCode = start([...(isolated ? LOOPBACK_ONLY : []), ...vitest, ...only], 'inherit').exitCode ?? 1;
