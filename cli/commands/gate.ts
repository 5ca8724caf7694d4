import { VERDICT_EXIT_CODES } from '../../shared/review/findings/result.ts';
import type { Config } from '../config/load.ts';
import { UsageError } from '../failures.ts';
import type { Flags } from '../flags.ts';
import { printResult } from '../print-result.ts';

export async function gate(flags: Flags, getConfig: () => Config): Promise<void> {
  const { dir = '.', report: reports = [], sarif: sarifs = [], scan = false } = flags;
  if (flags.tool ?? flags.review_tool) {
    throw new UsageError('`gate` runs no backend. Give its report in --report FILE, or use `review --tool`.');
  }
  if (reports.length + sarifs.length === 0 && !scan) {
    throw new UsageError('There is nothing to judge. Give --report FILE, --sarif FILE or --scan.');
  }
  const { runGate } = await import('../gate/run.ts');
  const semgrepConfig = scan ? getConfig().settings.semgrep_config : undefined;
  const result = await runGate({ dir, reports, sarifs, scan, semgrepConfig });
  printResult(result, flags);
  process.exitCode = VERDICT_EXIT_CODES[result.verdict];
}
