import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readAnswer } from '../../../../cli/backends/answer.ts';
import { Plan } from '../../../../shared/task/run/plan.ts';
import { clarify, PLAN, planRequest } from '../../../../shared/task/run/plan-questions.ts';
import { advisorSaying } from '../../../support/model-replies.ts';

describe('planning', () => {
  it("reads each of the Python tool's spellings of a task", async () => {
    const subtasks = ['a', { task: 'b' }, { prompt: 'c', details: null }, { name: 'd', out_of_scope: ['x'] }];
    const plan = await planRequest(advisorSaying({ strategy: 'Sequential_Subtasks', subtasks }), 'r');
    expect(plan.tasks.map(({ title }) => title)).toEqual(['a', 'b', 'c', 'd']);
    expect(plan.tasks[3]).toEqual({ title: 'd', details: '', acceptance_criteria: [], out_of_scope: ['x'] });
  });

  it.each([
    { strategy: 'single_session', tasks: ['a', 'b'] },
    { strategy: 'parallel_subtasks', tasks: ['a', 'b'] },
    { tasks: [] },
    { tasks: [' '] },
    { tasks: [{}] },
  ])('refuses the plan %j', (plan) => expect(planRequest(advisorSaying(plan), 'r')).rejects.toThrow());

  it.each([['b'], ['nothing']])('runs the tasks in order when the first depends on %s', async (label) => {
    const tasks = [
      { id: 'a', title: 'A', depends_on: [label] },
      { id: 'b', title: 'B', depends_on: ['a'] },
    ];
    const plan = await planRequest(advisorSaying({ tasks }), 'r');
    expect(plan.tasks.map(({ title, depends_on }) => [title, depends_on])).toEqual([
      ['A', undefined],
      ['B', undefined],
    ]);
  });

  it('keeps the request, answers and remarks inside fences', async () => {
    const advisor = advisorSaying({ tasks: ['a'] });
    await planRequest(advisor, '```\n{{remarks}}', {
      answers: [{ question: 'DB?', answer: 'SQL' }],
      remarks: ['Less'],
    });
    for (const part of ['````text\n```\n{{remarks}}\n````', '```text\nQ: DB?\nA: SQL\n```', '```text\nLess\n```']) {
      expect(advisor.prompts[0]).toContain(part);
    }
  });

  it('asks questions only when the flag and the list agree and each has an option', async () => {
    const questions = [{ question: 'DB?', options: ['SQL'] }];
    expect(await clarify(advisorSaying({ has_questions: true, questions }), 'r', [])).toEqual(questions);
    await expect(clarify(advisorSaying({ has_questions: false, questions }), 'r', [])).rejects.toThrow('disagrees');
    const bare = { has_questions: true, questions: [{ question: 'DB?', options: [] }] };
    await expect(clarify(advisorSaying(bare), 'r', [])).rejects.toThrow('options');
  });
});

describe('the plan reader, fuzzed', () => {
  const seeded = { seed: 4, numRuns: 300 };
  const read = (text) => readAnswer(text, PLAN.reader, ['strategy', 'tasks']);
  const titles = fc.array(
    fc.string({ unit: 'grapheme' }).map((title) => `a${title}`.trim()),
    { minLength: 1 },
  );

  it('gives a valid plan or a problem for anything', () => {
    const anyPlan = fc.record({
      strategy: fc.constantFrom('single_session', null, 1),
      tasks: fc.array(fc.jsonValue()),
    });
    const pieces = fc.array(fc.constantFrom('{', '}', '[', ']', '"', '\\', ':', ',', '"tasks"', '"a"', '\n', '```'));
    const output = fc.oneof(
      fc.json(),
      anyPlan.map((plan) => JSON.stringify(plan)),
      pieces.map((all) => all.join('')),
    );
    const isSound = (reading) => 'problem' in reading || Plan.safeParse(reading.answer).success;
    fc.assert(
      fc.property(output, (text) => isSound(read(text))),
      seeded,
    );
  });

  it('finds a whole plan in prose, and never one in a part of it', () => {
    const property = fc.property(titles, fc.nat(), (tasks, cut) => {
      const json = JSON.stringify({ tasks: tasks.map((title) => ({ title })) });
      const whole = read(`See [1] and {x}:\n\`\`\`json\n${json}\n\`\`\`\nDone.`);
      expect(whole.answer.tasks.map(({ title }) => title)).toEqual(tasks);
      expect(read(json.slice(0, cut % json.length))).toHaveProperty('problem');
    });
    fc.assert(property, seeded);
  });
});
