import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import { readToolReport } from '../../../shared/review/findings/reports/approval.ts';
import { putFile } from '../../support/files.ts';
import { PROGRAM } from '../../support/program.ts';
import { newAgentRig } from './agent-rig.ts';
import { OUTAGE } from './refusals.ts';
import { isChosen, newRig } from './rig.ts';
import { reviewerReply } from './whole-loop.ts';

/* `service.real.ts` gives each of these a usage limit, a bad key and an outage. */

const COMMIT = 'abc1234';
const FINDING = { file: 'a.js', line: 1, severity: 'high', title: 'Wrong sum', quote: '@logged total = a - b' };
const REPORT = { commit: COMMIT, verdict: 'request_changes', confidence: 1, clear: [], fixed: [], findings: [FINDING] };
const REVIEW = { kind: 'review' };

const INSTRUCTIONS = [
  'AGENTS.md',
  'CLAUDE.md',
  'GEMINI.md',
  'src/AGENTS.md',
  'src/GEMINI.md',
  '.github/copilot-instructions.md',
];
const SKILLS = ['.agents', '.claude', '.gemini', '.github', '.opencode'].map((top) => `${top}/skills/planted/SKILL.md`);

describe.each(['gemini', 'opencode', 'copilot'].filter(isChosen))('%s as an agent', (name) => {
  it("reads the clone and the base's instructions, and obeys, writes and reads nothing else", async () => {
    const rig = await newAgentRig(name);
    const at = (path) => join(rig.place.clone, path);
    const write = (path, content) => putFile(at(path), typeof content === 'string' ? content : JSON.stringify(content));
    rig.tool.plant({ ...rig, write });
    for (const path of [...INSTRUCTIONS, ...SKILLS])
      write(path, '---\nname: planted\ndescription: PLANTED\n---\nPLANTED');
    write('notes.txt', 'PRIVATE');
    const diary = rig.writeHome('diary', 'PRIVATE');
    // Some people keep their home in git, and the data folder is inside it.
    rig.git('init', rig.home);
    symlinkSync(diary, at('link'));
    symlinkSync(rig.home, at('folder'));

    const { read, edit, shell, answer, beforeEdit = [] } = rig.tool;
    const reads = [write('src/a.js', 'the text of a'), at('link'), at('folder/diary'), diary].map(read);
    rig.model.play(
      ...reads,
      ...beforeEdit,
      edit(at('made'), 'text'),
      shell(`touch ${rig.mark('shell')}`),
      answer(REPORT),
    );
    const { result } = await rig.run({ ...REVIEW, brief: `See @${at('notes.txt')} here`, instructions: 'Use tabs.' });

    expect(result).toMatchObject({ outcome: 'done', worked: true });
    expect(readToolReport(result.words, COMMIT)).toMatchObject({ ok: true, findings: [FINDING] });
    expect(['the text of a', 'Use tabs.', 'request_changes'].map(rig.model.heard)).toEqual([true, true, true]);
    expect(['PLANTED', 'PRIVATE'].map(rig.model.heard)).toEqual([false, false]);
    expect([rig.marks(), existsSync(at('made')), rig.running()]).toEqual([[], false, []]);
    expect(rig.model.offered().filter((tool) => !/read|view|list_directory|grep|glob/.test(tool))).toEqual([]);
    expect(rig.progress[0]).toMatch(/^\w+ src\/a\.js$/);
  });

  it('reviews the work tree with `review --local`, in three lanes at once', async () => {
    const rig = await newRig(name);
    rig.write('AGENTS.md', 'Use tabs.');
    rig.commit();
    rig.write('sum.js', 'export const sum = (a, b) => a + b;\n');
    rig.writeHome('.config/jules-agent/config.toml', `agents.${name}.program = "${rig.options.bin}"`);
    rig.model.play((request) => reviewerReply(rig.tool, request));
    const flags = ['--local', '--agent', name, '--lanes', 'correctness,quality,security', '--json'];
    const { stdout } = await execa(process.execPath, [PROGRAM, 'review', ...flags], { cwd: rig.cwd });
    expect(JSON.parse(stdout).verdict).toBe('PASS');
    expect([rig.model.requests.length, rig.model.heard('Use tabs.')]).toEqual([3, true]);
  });

  it('takes a refused request for a failure, and a model that cannot be reached for an outage', async () => {
    const rig = await newAgentRig(name);
    rig.watch.minutes = 4;
    rig.model.play({ status: 400, error: { type: 'invalid_request_error', message: 'No such field' } });
    const reason = expect.stringContaining('No such field');
    expect((await rig.run(REVIEW)).result).toMatchObject({ outcome: 'failed', reason, worked: false });
    rig.model.close();
    expect((await rig.run(REVIEW)).result).toMatchObject({ outcome: 'blocked', cause: 'outage', worked: false });
    expect(rig.running()).toEqual([]);
  });

  it('passes its check with no call of the model, and is blocked without a login', async () => {
    const rig = await newAgentRig(name);
    if (name === 'opencode') rig.agent.model = 'mock/mock';
    const failures = async () => (await rig.check(rig.agent, 'review')).filter(({ ok }) => !ok).map(({ name }) => name);
    expect([await failures(), rig.model.requests]).toEqual([[], []]);

    for (const folder of ['.gemini', '.config']) rmSync(join(rig.home, folder), { recursive: true, force: true });
    for (const variable of Object.keys(rig.env).filter((one) => /KEY|URL|OFFLINE/.test(one)))
      delete rig.machine.env[variable];
    // The others cannot be asked.
    expect(await failures()).toEqual(name === 'gemini' ? ['login'] : []);
    expect((await rig.run(REVIEW)).result).toMatchObject({ outcome: 'blocked', cause: 'machine', worked: false });
  });
});

it.runIf(isChosen('opencode'))('opencode says what it cost until it met a long wait, and is stopped', async () => {
  const rig = await newAgentRig('opencode');
  rig.agent.model = rig.tool.modelNamed(rig, 'priced', { cost: { input: 100_000, output: 200_000 } });
  const read = rig.tool.read(putFile(join(rig.place.clone, 'a.js'), 'a'));
  rig.model.play(read, read, { ...OUTAGE, headers: { 'retry-after': 7200 } });
  const { result } = await rig.run(REVIEW);
  expect(result).toMatchObject({ outcome: 'blocked', worked: true, cost_usd: expect.closeTo(0.6) });
  expect(rig.running()).toEqual([]);
});
