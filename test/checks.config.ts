import { defineConfig } from 'vitest/config';
import suite from '../vitest.config.ts';

const { env, maxWorkers, setupFiles } = suite.test;

/** The checks that are slow or install something, and so stay out of `npm test`. */
export default defineConfig({
  test: { include: ['test/**/*.check.ts'], testTimeout: 900_000, hookTimeout: 120_000, env, maxWorkers, setupFiles },
});
