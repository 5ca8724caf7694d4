/** The host's table is on the same disk as the clones, so a job is stopped before it takes the last of the room. */
import { statfsSync } from 'node:fs';
import { execa } from 'execa';
import type { Place } from '../agent.ts';

const MB = 1024 * 1024;
const RESERVE = 1024 * MB;
const LOOK_MS = 250;

function freeBytes(path: string): number {
  const { bavail, bsize } = statfsSync(path);
  return bavail * bsize;
}

async function usedBytes({ clone, home, tmp }: Place): Promise<number> {
  const { stdout = '' } = await execa('du', ['-skc', clone, home, tmp], { reject: false, stderr: 'ignore' });
  return 1024 * Number(/(\d+)\s+\S+$/.exec(stdout)?.[1] ?? 0);
}

/** The signal's reason is a sentence for a person. */
export function watchDisk(place: Place) {
  const control = new AbortController();
  // A disk that was nearly full to begin with still serves a job that needs little.
  const reserve = Math.min(RESERVE, freeBytes(place.scratch) / 2);
  let looking: Promise<void> | undefined;

  async function look(): Promise<void> {
    if (freeBytes(place.scratch) >= reserve) return;
    const used = await usedBytes(place);
    // Something else may be filling the disk.
    if (used < reserve) return;
    control.abort(`The job was filling the disk, so it was stopped and its ${Math.round(used / MB)} MB were deleted.`);
  }
  const timer = setInterval(() => {
    looking ??= look().finally(() => {
      looking = undefined;
    });
  }, LOOK_MS);

  return {
    signal: control.signal,
    /** Looks once more, since a small disk fills between two looks. */
    async end(): Promise<void> {
      clearInterval(timer);
      await looking;
      await look();
    },
  };
}
