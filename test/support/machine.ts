import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DynamoDBClient, paginateScan } from '@aws-sdk/client-dynamodb';
import { execa } from 'execa';
import { stringify } from 'smol-toml';
import { KEY_VARIABLES } from '../../shared/base/keys.ts';
import { ENV } from '../../shared/services/runtime.ts';
import { PROGRAM } from './program.ts';
import { REPO } from './world.ts';

/**
 * A user's machine with the built program, and no setting or key but those given. Given a world, it uses that world's host.
 * `heapMb` caps the heap of each process that it starts, a background host included.
 */
export function machine({ settings, keys, folder }, { heapMb = 1024, variables = {} } = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'jules-agent-user-'));
  const home = folder ?? join(dir, 'data');
  writeFileSync(join(dir, '.jules-agent.toml'), stringify({ repo: REPO, ...settings }));
  const env = {
    PATH: process.env.PATH,
    HOME: dir,
    JULES_AGENT_HOME: home,
    NODE_OPTIONS: `--max-old-space-size=${heapMb}`,
    AWS_EC2_METADATA_DISABLED: 'true',
    ...Object.fromEntries(Object.entries(keys).map(([name, key]) => [KEY_VARIABLES[name], key])),
    ...variables,
  };
  const start = (args, options) =>
    execa(process.execPath, [PROGRAM, ...args], {
      cwd: dir,
      env,
      extendEnv: false,
      reject: false,
      all: true,
      ...options,
    });

  return {
    dir,
    home,
    start,
    cli: (...args) => start(args, { stdin: 'ignore' }),
    file(name, content) {
      writeFileSync(join(dir, name), content);
      return name;
    },
    remove: () => rmSync(dir, { recursive: true, force: true }),
  };
}

export async function tableItems({ host }) {
  const { aws, env } = host.runtimeOf('api');
  const items = [];
  for await (const page of paginateScan({ client: new DynamoDBClient(aws) }, { TableName: env[ENV.table] }))
    items.push(...page.Items);
  return items;
}
