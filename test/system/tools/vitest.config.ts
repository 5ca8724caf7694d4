import { defineConfig } from 'vitest/config';

/** Started by `run.ts`, which installs the tools and takes the network away. */
export default defineConfig({
  test: {
    include: ['test/system/tools/*.real.ts'],
    testTimeout: 300_000,
    hookTimeout: 120_000,
    maxWorkers: 1,
    unstubEnvs: true,
    reporters: 'verbose',
  },
});
