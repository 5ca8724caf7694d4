import { cut, oneLine } from '../../base/text.ts';
import { maskCredentials } from '../findings/secrets/credentials.ts';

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

/** A command or a test's name may hold a secret, which must be masked before it is cut short. */
export const quoted = (name: string): string => `"${cut(oneLine(maskCredentials(name.slice(0, 2000), {})), 200)}"`;
