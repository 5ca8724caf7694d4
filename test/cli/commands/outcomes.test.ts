import { expect, it } from 'vitest';
import { jsonReport } from '../../../cli/commands/outcomes.ts';

it('leads the JSON report with the first action that did something, and fails if any failed', () => {
  const actions = [{ action: 'skipped' }, { action: 'merged', next_status: 'merged' }, { action: 'error' }];
  expect(jsonReport(actions)).toMatchObject({ status: 'merged', action: 'merged', exit_code: 1, actions });
  expect(jsonReport([])).toEqual({ status: 'no_tasks', action: null, exit_code: 0, actions: [] });
});
