import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readStateFile } from '../../cli/state-file.ts';
import { TASK_STATUSES } from '../../shared/task/record/status.ts';
import { newFolder, putFile } from '../support/files.ts';
import { PYTHON_STATE } from '../support/python-state.ts';

const read = (text) => readStateFile(putFile(join(newFolder(), 'state.json'), text));

it('reads every status of 0.1.x and 0.2.0, with long session ids whole and activities dropped', () => {
  const { repo, runs } = read(PYTHON_STATE);
  const tasks = runs.flatMap((run) => run.tasks);
  expect([repo, runs.length, tasks.length]).toEqual(['acme/shop', 18, 23]);
  expect(new Set(tasks.map(({ status }) => status))).toEqual(
    new Set([
      ...TASK_STATUSES.filter((status) => status !== 'awaiting_release'),
      'blocked',
      'codex_reviewing',
      'jules_fixing',
    ]),
  );
  expect(tasks[0].jules.session_id).toBe('17000000000000000001');
  expect(tasks[3]).toMatchObject({ id: 'TASK-005', jules: null, pull_request: null, review: null });
  expect(tasks[4].review).toMatchObject({ passed_head_sha: 'a'.repeat(40), attempts: [{ status: 'pass' }] });
  expect(JSON.stringify(runs)).not.toContain('activities');
});

it('reads the same with a BOM, CRLF and blank lines', () => {
  expect(read(`\ufeff\r\n${PYTHON_STATE.replaceAll('\n', '\r\n\r\n')}`)).toEqual(read(PYTHON_STATE));
});

it.each([
  ['cut short', PYTHON_STATE.split('\n').slice(0, 6).join('\n').slice(0, -40), 'line 6, column'],
  ['a stray word', PYTHON_STATE.replace('"runs": [', '"runs": oops ['), 'line 4, column 11'],
  ['empty', '', 'line 1, column 1'],
  ['nested without end', '['.repeat(100_000), 'not valid JSON'],
  ['not a state file', '[]', 'the whole file'],
  ['no project', '{"runs": []}', 'project: missing'],
  [
    'a missing key',
    PYTHON_STATE.replace('"title": "Step 6", ', ''),
    'runs[1] (run_20260302_001) > tasks[1] (TASK-002) > title: missing',
  ],
  [
    'a rounded session id',
    PYTHON_STATE.replace('"17000000000000000001"', '17000000000000000001'),
    'jules > session_id',
  ],
  [
    'a repeated run',
    PYTHON_STATE.replace('run_20260302_003', 'run_20260302_002'),
    'runs[3] (run_20260302_002): this id',
  ],
  ['a repeated task', PYTHON_STATE.replace('TASK-005', 'TASK-001'), 'tasks[3] (TASK-001): this id is used twice'],
])('says where a file is damaged: %s', (_fault, text, place) => {
  expect(() => read(text)).toThrow(place);
  expect(() => read(text)).toThrow('nothing was imported');
});
