import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { z } from 'zod';
import { ErrorBody, ROUTES } from '../../../shared/api/routes.ts';
import { REPO, startWorld } from '../../support/world.ts';

const SEED = Number(process.env.FUZZ_SEED ?? 1);
const CALLS_A_ROUTE = Number(process.env.FUZZ_CALLS ?? 8);

const AWKWARD = ['', ' ', '..', '#', '~', '%', '\0', '\ud800', '__proto__', 'constructor', 'a/b', '1', '0'];
const text = fc.oneof(
  fc.constantFrom(...AWKWARD),
  fc.string({ unit: 'binary' }),
  fc
    .constantFrom('語', 'a', '🛒')
    .chain((one) => fc.constantFrom(64, 140, 200, 1000).map((times) => one.repeat(times))),
);
/** Values that get past a field's pattern, and name something that exists. */
const REAL = {
  idempotency_key: fc.oneof(fc.uuid(), fc.constant('k'.repeat(128))),
  id: fc.stringMatching(/^[\w.-]{1,64}$/),
  base: fc.constant('main'),
  branch: fc.constant('main'),
  repo: fc.constant(REPO),
  pull_request: fc.constant(1),
  url: fc.constantFrom('1', '9'.repeat(30)).map((number) => `https://github.test/${REPO}/pull/${number}`),
  created_at: fc.constantFrom('2026-01-01T00:00:00Z', '1', '+275760-09-13T00:00:00Z'),
  updated_at: fc.constantFrom('2026-01-01T00:00:00Z', '1', '-000001-01-01T00:00:00Z'),
};

/** Mostly what the schema asks for, so that a call reaches its operation. */
function valueFor(schema, name) {
  if (schema.anyOf) return fc.oneof(...schema.anyOf.map((option) => valueFor(option, name)));
  if (schema.enum || 'const' in schema) return fc.constantFrom(...(schema.enum ?? [schema.const]));
  if (schema.type === 'array') return fc.array(valueFor(schema.items), { minLength: schema.minItems, maxLength: 2 });
  if (schema.type === 'object') {
    const fields = Object.entries(schema.properties ?? {}).map(([key, field]) => [key, valueFor(field, key)]);
    return fc.record(Object.fromEntries(fields), { requiredKeys: schema.required ?? [] });
  }
  const number = fc.constantFrom(1, 2, schema.maximum ?? 0, schema.minimum ?? 0);
  const shaped = /sha|commit/.test(name) ? fc.stringMatching(/^[0-9a-fA-F]{7,64}$/) : text;
  const any = { boolean: fc.boolean(), integer: number, null: fc.constant(null) }[schema.type] ?? shaped;
  return REAL[name] && schema.type !== 'null' ? mostly(REAL[name], any) : any;
}

const mostly = (usual, rare) => fc.oneof({ arbitrary: usual, weight: 5 }, rare);
const escaped = (value) => encodeURIComponent(value.toWellFormed());
/** Cut to what an HTTP server takes in a request's first line. */
const queryOf = (input) => String(new URLSearchParams(Object.entries(Object(input)))).slice(0, 10_000);

let world, task;
beforeAll(async () => {
  world = await startWorld();
  task = await world.reaches(await world.run(), 'review_passed');
  // Whatever the calls below start comes to an end at once.
  world.jules.script = (session) => session.fail('Stopped.');
});
afterAll(() => world.close());

test('a name finds a task only if it is one of its names', async () => {
  const names = [`${task.run_id}:TASK-001`, 'TASK-001', 'task-001', '1', '#1'];
  const near = fc.tuple(
    fc.constantFrom(...names),
    fc.nat(30),
    fc.constantFrom(':', '#', '.', '9', '-', ' ', '/', '%', '~'),
  );
  const misspelt = near.map(([name, at, mark]) => name.slice(0, at) + mark + name.slice(at));

  for (const name of [...names, ...fc.sample(misspelt, { seed: SEED, numRuns: 60 })]) {
    const { status } = await world.request('GET', `/tasks/${escaped(name)}`);
    expect(names.includes(name) ? [200] : [400, 404], name).toContain(status);
  }
});

test('a session is found by its id, name or URL, and nothing else in the text reaches Jules', async () => {
  const { session_id: id, session_name, session_url } = task.jules;
  for (const session of [id, session_name, ` ${session_url}/?tab=a/b#c `])
    expect((await world.call('POST', '/imports', { session })).run.id).toBe(task.run_id);

  const before = world.sandbox.requests.length;
  const junk = fc.string({ unit: fc.constantFrom('/', '..', '?', '#', ':archive', '%2f', 'sessions', '7', ' ', '\n') });
  for (const session of fc.sample(junk, { seed: SEED, numRuns: 60 }))
    expect([400, 404], session).toContain((await world.request('POST', '/imports', { session })).status);
  const asked = world.sandbox.requests.slice(before).filter(({ service }) => service === 'jules');
  expect(asked.length).toBeGreaterThan(0);
  for (const { method, path } of asked) expect(`${method} ${path}`).toMatch(/^GET \/v1alpha\/sessions\/\w+$/);
});

/** The routes that end the task come last, so that the others have one to act on. */
const lateness = (route) => ['/merge', '/cancel', 'DELETE'].findIndex((word) => route.includes(word));

test.each(Object.keys(ROUTES).sort((a, b) => lateness(a) - lateness(b)))(
  '%s never fails on its input',
  async (route) => {
    const [method, template] = route.split(' ');
    const [owner, name] = REPO.split('/');
    const real = {
      finding: 'f-3f9a1c2e',
      job: 'ja-0123456789abcde.1',
      owner,
      name,
      run: task.run_id,
      task: `${task.run_id}:${task.id}`,
      review: task.review.id,
    };
    const params = fc.record(
      Object.fromEntries(
        Object.entries(real).map(([key, value]) => [
          key,
          mostly(
            fc.constant(value),
            text.filter(({ length }) => length <= 200),
          ),
        ]),
      ),
    );
    const schema = z.toJSONSchema(ROUTES[route].input, { io: 'input', unrepresentable: 'any' });
    const calls = fc.tuple(params, mostly(valueFor(schema), fc.jsonValue()));

    for (const [values, input] of fc.sample(calls, { seed: SEED, numRuns: CALLS_A_ROUTE })) {
      const path = template.replace(/\{(\w+)\}/g, (_, key) => escaped(values[key]));
      const { status, body } =
        method === 'POST'
          ? await world.request(method, path, JSON.stringify(input))
          : await world.request(method, `${path}?${queryOf(input)}`);

      expect(status, `${path} ${JSON.stringify(input)}\n${world.errors().at(-1)}`).toBeLessThan(500);
      if (status !== 200) ErrorBody.parse(body);
    }
  },
);
