import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parse, stringify } from 'smol-toml';
import { UserError } from '../../shared/base/errors.ts';
import { LIMITS } from '../../shared/base/limits.ts';
import { writeWhole } from '../../shared/base/write-whole.ts';
import { readText } from '../read-text.ts';
import { userConfigPath } from './load.ts';
import { parseToml } from './read.ts';
import { checkSettings, type Values } from './schema.ts';

function readsAs(text: string, wanted: object): boolean {
  try {
    return isDeepStrictEqual({ ...parse(text) }, wanted);
  } catch {
    return false;
  }
}

/** Sets one top-level key in the user's own file, and returns that file's path. */
export function saveSetting(key: keyof Values, value: string | number | boolean, env: NodeJS.ProcessEnv): string {
  const path = userConfigPath(env);
  checkSettings({ [key]: value }, path);
  const before = existsSync(path) ? readText(path, LIMITS.fileBytes) : '';
  const wanted = { ...parseToml(before, path), [key]: value };

  // A TOML writer drops comments, so one line is edited, and the parser confirms that nothing else changed.
  // A new key goes first, where it cannot fall inside a table.
  const line = stringify({ [key]: value }).trim();
  const assignment = new RegExp(String.raw`^[ \t]*["']?${key}["']?[ \t]*=[ \t]*("[^"\n]*"|'[^'\n]*'|[^\s#]+)`, 'm');
  const edits = [before.replace(assignment, () => line), line + (before.includes('\r\n') ? '\r\n' : '\n') + before];
  const after = edits.find((text) => readsAs(text, wanted));
  if (!after) throw new UserError('conflict', `Cannot change ${key} in ${path} safely. Set it there by hand: ${line}`);

  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeWhole(existsSync(path) ? realpathSync(path) : path, after);
  return path;
}
