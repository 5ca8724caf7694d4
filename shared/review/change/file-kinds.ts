import { posix } from 'node:path';
import { isGitHubsOwn } from './ci-files.ts';
import { RULE_FILES } from './repo-rules.ts';

const words = (text: string) => new Set(text.split(/\s+/));

const LOCK_FILES = words(`package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb deno.lock
  cargo.lock go.sum go.work.sum poetry.lock pipfile.lock pdm.lock uv.lock pixi.lock gemfile.lock composer.lock mix.lock
  pubspec.lock podfile.lock package.resolved packages.lock.json gradle.lockfile flake.lock .terraform.lock.hcl`);

const BINARY_EXTENSIONS =
  words(`png jpg jpeg gif webp avif heic bmp ico icns tif tiff psd pdf doc docx xls xlsx ppt pptx
  odt woff woff2 ttf otf eot mp3 mp4 m4a mov avi webm ogg wav flac zip gz tgz bz2 xz zst 7z rar tar jar war whl class
  pyc wasm exe dll so dylib o a bin db sqlite sqlite3 parquet npy npz onnx lockb`);

const PROSE_EXTENSIONS = words('md markdown mdx rst adoc txt');

/** Files and folders that are obeyed wherever they stand. */
const STEERING_NAMES = words(`action.yml action.yaml codeowners .gitattributes .semgrepignore .opengrepignore
  agents.md agents.override.md .agents .jules .mcp.json claude.md claude.local.md .claude .codex gemini.md .gemini
  .geminiignore .cursor .cursorrules .cursorignore .windsurf .windsurfrules .clinerules opencode.json opencode.jsonc
  .opencode .aider.conf.yml`);

const nameOf = (path: string) => posix.basename(path).toLowerCase();
const extensionOf = (path: string) => posix.extname(nameOf(path)).slice(1);

export const isLockFile = (path: string): boolean => LOCK_FILES.has(nameOf(path));

export const looksBinary = (path: string): boolean => BINARY_EXTENSIONS.has(extensionOf(path));

export const isDocumentation = (path: string): boolean =>
  PROSE_EXTENSIONS.has(extensionOf(path)) || /^docs?\//i.test(path);

/** Whether a change to this file could sway a reviewer, a coding tool or CI. */
export function steers(givenPath: string): boolean {
  const path = givenPath.toLowerCase();
  const names = path.split('/');
  if (RULE_FILES.includes(path) || names.some((name) => STEERING_NAMES.has(name))) return true;
  return isGitHubsOwn(path);
}
