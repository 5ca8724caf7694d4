import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** The built CLI. */
export const PROGRAM = inProject('dist/cli/main.js');

/** Puts a `jules-agent` command in the folder, for a script that looks for it on the PATH. */
export function installProgram(folder) {
  writeFileSync(join(folder, 'jules-agent'), `#!/bin/sh\nexec '${process.execPath}' '${PROGRAM}' "$@"\n`, {
    mode: 0o700,
  });
}
