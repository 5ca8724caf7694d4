import { posix } from 'node:path';

/** A path as git spells it: forward slashes, and no `./`. */
export const cleanPath = (path: string): string => path.trim() && posix.normalize(path.trim().replaceAll('\\', '/'));

/** Whether a clean path can only name a file of the reviewed tree. */
export const isInTree = (path: string): boolean =>
  !/^[a-z]:|^[a-z]+:\/|\p{Cc}/iu.test(path) && path.split('/').every((part) => !/^(\.{0,2}|\.git)$/i.test(part));
