import { lstatSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { execa } from 'execa';
import { systemPath } from './program/run.ts';

/** False for a link, even one that leads to a folder. */
export const isFolder = (path: string | Buffer): boolean =>
  lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

export const isEmptyFolder = (path: string | Buffer): boolean => isFolder(path) && readdirSync(path).length === 0;

/** Whatever else a job has left under that name goes. */
export function makeFolder(path: string): void {
  if (isFolder(path)) return;
  rmSync(path, { force: true });
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/**
 * Git passes over a folder that it cannot read, and fails in one that it cannot write.
 * `chmod -R` would touch every file, and git would read them all again.
 */
export async function makeReadable(folder: string): Promise<void> {
  const mend = (type: string, bits: string) => `-type ${type} ! -perm -u=${bits} -exec chmod u+${bits} {}`.split(' ');
  await execa('find', [folder, ...mend('d', 'rwx'), ';', '-o', ...mend('f', 'r'), '+'], {
    env: { PATH: systemPath() },
    reject: false,
    stdio: 'ignore',
  });
}

/** It follows no link. Some tools, such as Go, make their folders read-only. */
export async function remove(path: string): Promise<void> {
  if (!isFolder(path)) return rmSync(path, { force: true });
  if (!(await execa('rm', ['-rf', path], { reject: false, stdio: 'ignore' })).failed) return;
  await execa('chmod', ['-R', 'u+rwX', path], { reject: false, stdio: 'ignore' });
  // PATH may hold neither program.
  rmSync(path, { recursive: true, force: true });
}
