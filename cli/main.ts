#!/usr/bin/env node
import manifest from '../package.json' with { type: 'json' };

const args = process.argv.slice(2);

// `--version` is answered before anything else is loaded.
if (args.length === 1 && args[0] === '--version') {
  process.stdout.write(`${manifest.version}\n`);
} else {
  void import('./program.ts').then(({ runProgram }) => runProgram(args, manifest.version));
}
