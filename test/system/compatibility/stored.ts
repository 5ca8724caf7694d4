import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { reviewScript } from '../../../local/sandbox/scripts.ts';
import { machine } from '../../support/machine.ts';
import { startWorld } from '../../support/world.ts';

export const FINDING = { file: 'cart.js', line: 1, severity: 'high', title: 'Subtracts', quote: 'price - quantity' };

/** A world whose caller has no name of this machine, and whose pull request #1 always has the same commits. */
export async function startFixedWorld(folder, isHeld = () => false) {
  const world = await startWorld({
    folder,
    invoke(name, event, _context, real) {
      if (name === 'advance' && isHeld()) return {};
      if (name !== 'api') return real();
      return real({
        ...event,
        requestContext: { ...event.requestContext, authorizer: { iam: { userArn: 'operator' } } },
      });
    },
  });
  const { repo } = world;
  const { now } = Date;
  Date.now = () => 0;
  repo.moveBranch('main', repo.git.commit(repo.at('main').tree, [], 'Start'), 'operator');
  repo.openPull({ branch: 'cart', files: { 'cart.js': 'export const total = price - quantity;\n' } });
  Date.now = now;
  return world;
}

/** Opens a copy of a stored data folder. Nothing in it moves until `resume`. */
export async function openStored(fixture) {
  const folder = mkdtempSync(join(tmpdir(), 'jules-agent-stored-'));
  cpSync(join(fixture, 'data'), folder, { recursive: true });
  let held = true;
  const world = await startFixedWorld(folder, () => held);
  const user = machine({ ...world, folder });
  return {
    world,
    user,
    async resume() {
      held = false;
      await world.host.invoke('advance', { restart: true });
    },
    async close() {
      await world.close();
      user.remove();
      rmSync(folder, { recursive: true });
    },
  };
}

/** What the API says about everything stored, by path. */
export async function readEverything(world) {
  const replies = {};
  const read = async (path) => {
    replies[path] = await world.call('GET', path);
    return replies[path];
  };
  for (const run of (await read('/runs?all=true')).runs) {
    await read(`/runs/${run.id}`);
    for (const { id } of run.tasks) {
      await read(`/tasks/${run.id}:${id}`);
      await read(`/tasks/${run.id}:${id}/timeline`);
    }
  }
  return replies;
}

/** Each field's place and type, such as `runs[].id: string`. A null says nothing of the type. */
function shapeOf(value, at = '') {
  if (Array.isArray(value)) return [`${at}: array`, ...value.flatMap((item) => shapeOf(item, `${at}[]`))];
  if (value === null) return [at];
  if (typeof value !== 'object') return [at, `${at}: ${typeof value}`];
  return [at, ...Object.entries(value).flatMap(([key, field]) => shapeOf(field, at ? `${at}.${key}` : key))];
}

/** Runs each command that prints JSON. On the way, `cron` merges the stored task that had passed. */
export async function printedShapes({ world, user }) {
  const shapes = {};
  async function run(command) {
    const { stdout, stderr, exitCode } = await user.cli(...command.split(' '), '--json');
    if (!stdout) throw new Error(`${command} printed nothing: ${stderr}`);
    shapes[command] = [`exit code ${exitCode}`, ...new Set(shapeOf(JSON.parse(stdout)).filter(Boolean).sort())];
  }
  user.file('cart.js', world.repo.read('cart', 'cart.js'));
  user.file('report.json', JSON.stringify({ findings: [FINDING] }));
  await Promise.all(['status --all', 'serve --status', 'gate --report report.json'].map(run));

  const { script } = world.jules;
  world.jules.script = (session) =>
    (session.branch === 'other' ? reviewScript({ findings: [FINDING] }) : script)(session);
  world.repo.commit('other', { 'cart.js': 'export const sum = price - quantity;\n' });
  await run('review --branch other --lanes correctness --wait');
  await run('advance');
  await run('cron --auto-merge');
  return shapes;
}
