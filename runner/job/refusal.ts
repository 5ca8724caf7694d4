/** Why a change cannot be handed in, in words for the agent that made it. */
import { inMegabytes, LIMITS } from '../../shared/base/limits.ts';
import { count, cut, fence, printableJson } from '../../shared/base/text.ts';
import { fromBytes } from '../git/git.ts';

const WORDS = {
  tooMany: `The change has too many files: the limit is ${LIMITS.changeFiles}. Delete or ignore what is generated, or change less.`,
  tooLarge: `The change is too large: the limit is ${inMegabytes(LIMITS.changeBytes)}, and ${inMegabytes(LIMITS.packedChangeBytes)} when compressed. Delete, ignore or shrink the largest files.`,
  repository: 'A nested git repository would be a new submodule. Delete each of these, or the `.git` in it.',
  submodule: 'A submodule cannot be changed. Leave each of these as an empty folder.',
  lfs: 'Git LFS content cannot be handed in. Delete these files if they are new, and otherwise leave them alone.',
  badName: 'A file name must be valid UTF-8, and one that git can store. Rename or delete these.',
  markers: 'Conflict markers are left in these files. Resolve each conflict.',
  key: 'These files hold a key from your environment. Take it out.',
};

/** The paths that have each fault, as git's bytes. */
export type Faults = Partial<Record<keyof typeof WORDS, string[]>>;

/** One line for each path, whatever is in its name. */
export function listPaths(paths: string[], most: number): string {
  const lines = paths.slice(0, most).map((path) => {
    const name = cut(fromBytes(path), 200);
    return /[\p{Cc}\p{Bidi_Control}]/u.test(name) ? printableJson(JSON.stringify(name)) : name;
  });
  if (paths.length > most) lines.push(`and ${count(paths.length - most, 'more file')}`);
  return fence(lines.join('\n'));
}

export function describeFaults(faults: Faults): string | undefined {
  const kinds = Object.keys(WORDS) as (keyof Faults)[];
  const parts = kinds.flatMap((kind) => (faults[kind]?.length ? [WORDS[kind], listPaths(faults[kind], 10)] : []));
  return parts.join('\n\n') || undefined;
}
