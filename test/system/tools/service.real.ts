import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { parse } from 'smol-toml';
import { expect, it } from 'vitest';
import { AGENT_TOOLS } from '../../../shared/settings/agents.ts';
import { binOf } from './install.ts';
import { badKey, CLAUDE_PLAN, KEY, makeImpatient, OUTAGE, RESET, USAGE_LIMIT } from './refusals.ts';
import { isChosen, newRig } from './rig.ts';
import { reviewerReply, startService } from './whole-loop.ts';

/** `quota` shows whole cents. */
const COSTLY = { tokens: 2000 };
const SIGNED_IN = {
  claude: CLAUDE_PLAN,
  opencode: { OPENCODE_API_KEY: KEY },
  copilot: { COPILOT_PROVIDER_API_KEY: KEY },
};
const WRITER = { command: ['sh', '-c', 'echo "Hello" > hello.txt; echo Added.'] };

/** Takes one task to its merge, and returns it with each agent's line of `quota`. */
async function mergeOne({ cli, repo }) {
  const started = await cli('run', '--no-plan', '--no-confirm', '--auto-merge', 'Add a greeting');
  expect(started.exitCode, started.all).toBe(0);
  const waited = await cli('wait', 'TASK-001', '--timeout', '280');
  const [log, shown, quota] = await Promise.all([
    cli('logs', 'TASK-001'),
    cli('show', 'TASK-001', '--json'),
    cli('quota', '--json'),
  ]);
  expect(
    repo.pulls.map(({ state }) => state),
    `${waited.all}\n${log.all}\n${quota.all}`,
  ).toEqual(['merged']);
  const agents = Object.fromEntries(JSON.parse(quota.stdout).agents.map((agent) => [agent.name, agent]));
  return { task: JSON.parse(shown.stdout), agents };
}

/* Four agents share the tool, and the model tells them apart by its name. A lane is started again only once, so it would not get past three failures. */
it.each(AGENT_TOOLS.filter(isChosen))(
  '%s reviews a task, after a usage limit, a bad key and an outage that use no attempt',
  async (name) => {
    const rig = await newRig(name);
    const refusals = { limited: USAGE_LIMIT[name], 'bad-key': badKey(name), down: OUTAGE };
    const review_agent = [...Object.keys(refusals), 'fine'];
    const table = (agent) => ({ tool: name, program: binOf(name), model: rig.tool.modelNamed?.(rig, agent) ?? agent });
    const agents = { writer: WRITER, ...Object.fromEntries(review_agent.map((agent) => [agent, table(agent)])) };
    const variables = { ...rig.env, ...makeImpatient(name, rig), ...SIGNED_IN[name] };
    const settings = { agent: 'writer', review_agent, review_lanes: ['correctness'], agents };
    rig.model.play((request) => refusals[request.model] ?? { ...reviewerReply(rig.tool, request), ...COSTLY });

    const { task, agents: seen } = await mergeOne(await startService(rig.home, settings, variables));
    expect(task.attempts).toBe(0);
    expect([...new Set(rig.model.requests.map(({ model }) => model))]).toEqual(review_agent);
    expect(review_agent.map((agent) => seen[agent].limit?.cause)).toEqual(['limit', 'machine', 'outage', undefined]);
    expect(review_agent.map((agent) => seen[agent].spent_usd > 0)).toEqual([false, false, false, true]);
    // copilot does not say when a provider's limit ends.
    if (name !== 'copilot') expect(Date.parse(seen.limited.limit.resets_at)).toBeGreaterThanOrEqual(RESET * 1000);
    expect(JSON.stringify([task, seen])).not.toContain(KEY);
  },
);

it.runIf(isChosen('claude') && isChosen('codex'))('codex finishes a task that claude began', async () => {
  const [claude, codex] = [await newRig('claude'), await newRig('codex')];
  const settings = {
    ...{ agent: ['claude', 'codex'], review_lanes: ['correctness'] },
    agents: { claude: { program: binOf('claude') }, codex: { program: binOf('codex') } },
  };
  claude.model.play({ ...claude.tool.shell('echo "By claude" > hello.txt'), ...COSTLY }, USAGE_LIMIT.claude);
  const coding = [codex.tool.shell('echo "By codex" >> hello.txt'), { text: 'I finished it.' }];
  codex.model.play((request) => coding.shift() ?? reviewerReply(codex.tool, request));

  const service = await startService(codex.home, settings, { ...claude.env, ...CLAUDE_PLAN, ...codex.env });
  const { task, agents } = await mergeOne(service);
  expect(service.repo.read('main', 'hello.txt')).toBe('By claude\nBy codex\n');
  expect([task.agent, task.attempts, agents.claude.limit.cause]).toEqual(['codex', 0, 'limit']);
  expect(codex.model.requests[0].text).toContain('Add a greeting');
  expect([agents.claude.spent_usd > 0, agents.claude.estimated_usd]).toEqual([true, 0]);
});

it.runIf(isChosen('copilot'))(
  "the manual's `command` author writes a task, and its shell can read its key",
  async () => {
    const manual = readFileSync(new URL('../../../docs/agents.md', import.meta.url), 'utf8');
    const { agents } = parse(/^\[agents\.copilot-author\][^`]+/m.exec(manual)[0]);
    const { model, tool, env, home } = await newRig('copilot');
    const allowed_hosts = [new URL(model.url).host];
    const settings = { agent: 'copilot-author', review_lanes: ['scanner'], allowed_hosts, agents };
    const PATH = `${dirname(binOf('copilot'))}:${process.env.PATH}`;
    const script =
      'echo Hello > hello.txt; cat /proc/[0-9]*/environ | grep -ac "API_KEY=sk-made" | sed "s/^[1-9].*/Key: seen/"';
    model.play(tool.shell(script), { text: 'I added it.' });

    const service = await startService(home, settings, { ...env, PATH, COPILOT_PROVIDER_API_KEY: KEY });
    await mergeOne(service);
    expect(service.repo.read('main', 'hello.txt')).toBe('Hello\n');
    expect(model.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
    expect(model.requests.at(-1).body.messages.at(-1).content).toContain('Key: seen');
  },
);
