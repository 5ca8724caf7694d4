import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { appKeys } from '../../../local/sandbox/github/credentials.ts';
import { agreePlan, codingScript } from '../../../local/sandbox/scripts.ts';
import { reply, serve } from '../../support/loopback.ts';
import { machine, tableItems } from '../../support/machine.ts';
import { REPO, testWorld, until } from '../../support/test-world.ts';
import { WEBHOOK_SECRET } from '../../support/world.ts';

const PLANTED = {
  typesafe_api_key: 'planted-typesafe-key',
  anthropic_api_key: 'planted-anthropic-key',
  openai_api_key: 'planted-openai-key',
  google_api_key: 'planted-google-key',
};
const NOTIFY_PATH = '/hooks/planted-notification-path';
const ECHO = 'Not acceptable:';

/** As a careless server does, it quotes what it was sent. */
const echoing = (headers) => {
  const sent = headers['x-goog-api-key'] ?? headers['x-api-key'] ?? headers.authorization;
  return { type: 'error', message: `${ECHO} ${sent}`, error: { type: 'error', message: `${ECHO} ${sent}` } };
};

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())
    .map((path) => readFileSync(path, 'latin1'));

const noteFinding = async (session) => {
  if (!session.lane) return codingScript(session);
  await agreePlan(session);
  session.report({ findings: [{ file: 'README.md', line: 1, severity: 'low', title: 'Terse', quote: '# Shop' }] });
};

test('no key shows anywhere, even when every service echoes it', async () => {
  const advisors = await serve(({ headers }) => reply(400, echoing(headers)));
  const chat = await serve(({ line }) => reply(403, `${ECHO} ${line}`));
  const [history, replies] = [[], []];
  const world = await testWorld({
    settings: { model: 'anthropic:claude-sonnet-4-5', model_base_url: advisors.url, jev_base_url: advisors.url },
    keys: { ...PLANTED, notify_url: chat.url + NOTIFY_PATH, ...appKeys(), github_token: undefined },
    webhooks: true,
    secondMs: 100,
    onHistory: (event) => history.push(event),
    async invoke(_name, _event, _context, real) {
      replies.push(await real());
      return replies.at(-1);
    },
  });
  const { sandbox } = world;
  const user = machine(world, { variables: { GITHUB_WEBHOOK_SECRET: WEBHOOK_SECRET } });
  onTestFinished(user.remove);
  world.jules.script = noteFinding;
  const echoAt = (method, path, status, times = 1) => {
    const body = {};
    const before = ({ headers }) => Object.assign(body, echoing(headers));
    return sandbox.fault({ method, path, status, body, before, times });
  };
  const showsEcho = (task) => task.reason?.includes(ECHO);

  await world.reaches(await world.run({}, { plan: 'model' }), showsEcho);

  echoAt('POST', /\/sessions$/, 400);
  const refused = await world.run();
  await world.reaches(refused, showsEcho);

  echoAt('POST', /\/(statuses\/\w+|check-runs)$/, 422);
  const allowMerges = echoAt('PUT', /\/merge$/, 405, Number.POSITIVE_INFINITY);
  const unmerged = await world.run({ auto_merge: true });
  await world.reaches(unmerged, showsEcho);
  allowMerges();
  await world.call('POST', `/tasks/${unmerged}/merge`, {});
  await world.reaches(unmerged, 'merged');
  await world.idle();
  await until(() => chat.requests.length > 0);
  const printed = [await user.cli('--debug', 'show', refused)];

  // From here on, a personal token takes the App's place.
  await world.stopHost();
  const { github_app_id: _id, github_app_private_key: pem, ...keys } = { ...world.keys, ...sandbox.keys };
  world.keys = keys;
  await world.startHost();
  const withToken = machine(world);
  onTestFinished(withToken.remove);

  for (const status of [401, 403, 429]) {
    const mend = echoAt('GET', /./, status, Number.POSITIVE_INFINITY);
    await world.request('GET', `/v1/service/checks?repo=${REPO}`);
    await world.request('GET', `/tasks/${unmerged}/activities`);
    if (status === 403) printed.push(await withToken.cli('--debug', 'doctor'));
    mend();
  }

  const places = {
    log: world.logs,
    table: await tableItems(world),
    history,
    replies,
    printed: printed.map(({ all }) => all),
    'comments, prompts and URLs': sandbox.requests.map(({ path, query, body }) => [path, query, body]),
    'questions to advisors': advisors.requests.map(({ json }) => json),
    notifications: chat.requests.map(({ json }) => json),
    'data folder': filesIn(world.folder),
  };
  const tokens = sandbox.requests.flatMap(({ headers }) => headers.authorization?.split(' ')[1] ?? []);
  const secrets = [...Object.values(keys), ...new Set(tokens), pem.split('\n')[5], NOTIFY_PATH, WEBHOOK_SECRET];
  const leaks = Object.entries(places).flatMap(([place, content]) => {
    const text = JSON.stringify(content);
    return secrets.filter((secret) => text.includes(secret)).map((secret) => `${secret} in the ${place}`);
  });
  expect(leaks).toEqual([]);

  // The search would have found a key: its echo got as far as these.
  for (const place of ['log', 'table', 'history', 'replies', 'printed', 'notifications', 'data folder'])
    expect(JSON.stringify(places[place]).includes(ECHO), place).toBe(true);
  expect(printed.at(-1).all).toContain(`${ECHO} Bearer [redacted]`);
  expect(JSON.stringify(places.table)).toMatch(/Jev gave no scores[^"]*\[redacted\]/);
});
