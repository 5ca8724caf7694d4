/** Remembers in `hidden.json` the checkouts and settings files of those who call the host, so that no job reads them. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { writeWhole } from '../shared/base/write-whole.ts';

function read(file: string): string[] {
  try {
    return z.array(z.string()).parse(JSON.parse(readFileSync(file, 'utf8')));
  } catch {
    return [];
  }
}

/** Gives all of them that still exist. */
export function rememberHidden(folder: string, more: string[] = []): string[] {
  const file = join(folder, 'hidden.json');
  const known = read(file);
  const paths = [...new Set([...known, ...more])].filter((path) => existsSync(path));
  try {
    if (paths.some((path) => !known.includes(path))) writeWhole(file, JSON.stringify(paths));
  } catch {
    // A full disk must not keep a caller from reading. This host still hides them.
  }
  return paths;
}
