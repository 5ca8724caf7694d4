import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runGate } from '../../../cli/gate/run.ts';
import { newFolder } from '../../support/files.ts';

test('`gate --report` keeps what the reviewer says of itself', async () => {
  const dir = newFolder();
  const report = join(dir, 'report.json');
  writeFileSync(report, JSON.stringify({ confidence: 0.7, clear: ['the count'], findings: [] }));

  const { lanes } = await runGate({ dir, reports: [report], sarifs: [], scan: false });

  expect(lanes).toMatchObject([{ confidence: 0.7, clear: ['the count'] }]);
});
