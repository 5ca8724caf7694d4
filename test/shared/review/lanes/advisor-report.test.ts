import { describe, expect, it } from 'vitest';
import { readReport } from '../../../../shared/review/findings/reports/report.ts';
import { reviewChange } from '../../../../shared/review/lanes/advisor-report.ts';
import { advisorSaying } from '../../../support/model-replies.ts';

describe('a review', () => {
  const reviewed = async (answer, commit = undefined) =>
    readReport(await reviewChange(advisorSaying(answer), 'p'), commit);
  const findings = [{ file: 'a.ts', line: 3, message: 'Off by one' }];

  it("keeps a report's findings, fixed ids and commit", async () => {
    const finding = { file: 'a.ts', line: 3, severity: 'medium', title: 'T', quote: '```' };
    const report = { commit: 'abcdef1', fixed: ['f1'], findings: [finding] };
    expect(await reviewed(report)).toMatchObject({ ok: true, fixed: ['f1'], findings: [finding] });
    expect(await reviewed(report, '1'.repeat(40))).toMatchObject({ ok: false });
  });

  it.each([
    [{ status: 'changes_requested', findings }, [{ file: 'a.ts', line: 3, severity: 'high', title: 'Off by one' }]],
    [{ status: 'CHANGES_REQUESTED', summary: 'No test' }, [{ severity: 'high', detail: 'No test' }]],
    [{ status: 'changes_requested', findings: [{ ...findings[0], severity: 'low' }] }, [{ severity: 'high' }]],
    [{ status: 'pass', findings }, [{ severity: 'low' }]],
    [{ status: 'pass', summary: 'Fine', next_steps: 'Merge' }, []],
  ])("lets the status of the Python tool's %j decide", async (answer, expected) => {
    expect(await reviewed(answer)).toMatchObject({ ok: true, findings: expected });
  });

  it.each([{}, [], { findings: null }, { status: 'error', findings: [] }])('never reads %j as no findings', (answer) =>
    expect(reviewed(answer)).rejects.toThrow(),
  );
});
