import type { ReviewResult } from '../shared/review/findings/result.ts';
import { formatResult } from '../shared/review/format/index.ts';
import { showResult } from './describe/result.ts';
import type { Flags } from './flags.ts';
import { hasColor, print, printJson } from './terminal.ts';

export function printResult(result: ReviewResult, { json, format }: Flags, id?: string): void {
  if (json || format === 'json') printJson({ id, ...result });
  else if (format) print(formatResult(result, format));
  else print(showResult(result, { color: hasColor(), width: process.stdout.columns || 100 }));
}
