import { cut, oneLine } from '../../base/text.ts';

/** A corner that a change cuts. */
export interface Corner {
  /** `deleted-test` and `skipped-test` are about a test that the merge base has. */
  rule: 'deleted-test' | 'skipped-test' | 'loosened-command' | 'scratch-file';
  file: string;
  /** At the head; null for what is gone, and for a whole file. */
  line: number | null;
  /** One sentence without a full stop. With `file` it is the corner's identity, so it holds no line number or count. */
  title: string;
}

/** A changed file's two sides, with no BOM or CR. A side where the file does not exist is empty. */
export interface Versions {
  path: string;
  previousPath: string;
  before: string;
  after: string;
}

export const quoted = (name: string): string => `"${cut(oneLine(name), 200)}"`;
