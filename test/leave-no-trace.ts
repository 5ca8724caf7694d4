import { afterAll, vi } from 'vitest';

// Test files share processes, so each hands on the clock, the environment and the folder that it was given.
const { now } = Date;
const folder = process.cwd();

afterAll(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
  Date.now = now;
  process.chdir(folder);
});
