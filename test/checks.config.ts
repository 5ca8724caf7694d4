import { defineConfig } from 'vitest/config';
import suite from '../vitest.config.ts';

/** The checks that install something, and so stay out of `npm test`. */
export default defineConfig({ test: { include: ['test/**/*.check.ts'], testTimeout: 900_000, env: suite.test.env } });
