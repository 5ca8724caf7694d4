/** Builds `dist/`: the Lambda bundles, the CLI, the CDK app with its types, and the template that the host reads. */
import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type BuildOptions, build } from 'esbuild';
import { execa } from 'execa';

/** Bundled CommonJS, such as undici, calls `require`, which an ES module lacks. */
const REQUIRE = "import nodeModule from 'node:module'; const require = nodeModule.createRequire(import.meta.url);";
const CDK = ['aws-cdk', 'aws-cdk-lib', 'constructs'];
/** Native code, packages that read their own files, and large ones that few commands load. */
const NOT_IN_CLI = [...CDK, 'dynalite', 'classic-level', '@ast-grep/*', 'ink', 'react', 'ai', '@ai-sdk/*'];

await mkdir('dist', { recursive: true });
const staging = await mkdtemp('dist/.build-');

const bundle = (folder: string, options: BuildOptions) =>
  build({
    outdir: join(staging, folder),
    entryNames: '[name]',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    // The AWS SDK's ES modules can be shaken; its CommonJS cannot.
    mainFields: ['module', 'main'],
    logLevel: 'warning',
    ...options,
  });

/** The code reads these relative to itself, and all chunks of a bundle share one folder. */
async function copyData(folder: string): Promise<void> {
  const assets = '../shared/review/scanner/assets.ts';
  const scanner = existsSync('shared/review/scanner/assets.ts') ? (await import(assets)).scannerAssets() : [];
  for (const { from, to } of [{ from: 'shared/prompts', to: 'prompts' }, ...scanner]) {
    if (existsSync(from)) await cp(from, join(staging, folder, to), { recursive: true });
  }
}

async function buildLambdas(): Promise<void> {
  const handlers = existsSync('functions') ? (await readdir('functions')).filter((file) => file.endsWith('.ts')) : [];
  await mkdir(join(staging, 'lambda'));
  await bundle('lambda', {
    entryPoints: handlers.map((file) => join('functions', file)),
    outExtension: { '.js': '.mjs' },
    target: 'node24',
    banner: { js: REQUIRE },
    // Names are kept, for the stack traces in the log.
    minifyWhitespace: true,
    minifySyntax: true,
  }).catch(() => console.error('dist/lambda is incomplete'));
  await copyData('lambda');
}

async function buildCli(): Promise<void> {
  await mkdir(join(staging, 'cli'));
  await bundle('cli', {
    entryPoints: ['cli/main.ts', 'cli/service/host-main.ts'].filter((file) => existsSync(file)),
    external: NOT_IN_CLI,
    // Node 22 and later can keep compiled code between runs.
    banner: { js: `${REQUIRE} nodeModule.enableCompileCache?.();` },
    minify: true,
  }).catch(() => console.error('dist/cli is incomplete'));
  await copyData('cli');
}

async function buildTemplate(): Promise<void> {
  await Promise.all([
    buildLambdas(),
    bundle('infra', { entryPoints: ['infra/index.ts', 'infra/app.ts'], packages: 'external' }),
  ]);
  const assembly = join(staging, 'cdk.out');
  // `cdk synth` runs this build too, and its context must not reach the default template.
  const env = { CDK_OUTDIR: assembly, CDK_VALIDATION: 'false' };
  await execa({ env, extendEnv: false, stdio: 'inherit' })`${process.execPath} ${join(staging, 'infra/app.js')}`;
  await rename(join(assembly, 'JulesAgent.template.json'), join(staging, 'template.json'));
}

const buildTypes = () =>
  execa({
    preferLocal: true,
    stdio: 'inherit',
  })`tsc --project infra/tsconfig.types.json --outDir ${join(staging, 'types')}`;

/** Each part appears whole, so that a running CLI or a second build never sees half of one. */
async function publish(part: string): Promise<void> {
  const unless = (code: string) => (error: NodeJS.ErrnoException) => {
    if (error.code !== code) throw error;
  };
  await rename(join('dist', part), join(staging, `old-${part}`)).catch(unless('ENOENT'));
  // Not empty: a second build has just put its own in place.
  await rename(join(staging, part), join('dist', part)).catch(unless('ENOTEMPTY'));
}

try {
  await Promise.all([buildTemplate(), buildCli(), buildTypes()]);
  for (const part of ['lambda', 'infra', 'types', 'template.json', 'cli']) await publish(part);
} finally {
  await rm(staging, { recursive: true, force: true, maxRetries: 3 });
}
