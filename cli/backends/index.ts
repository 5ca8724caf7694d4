import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onExit } from 'signal-exit';
import which from 'which';
import type { Advisor, Question } from '../../shared/advisor/advisor.ts';
import { jsonSchemaOf } from '../../shared/advisor/contracts.ts';
import { reviewChange } from '../../shared/advisor/questions.ts';
import { UserError } from '../../shared/errors.ts';
import { prompt } from '../../shared/prompt.ts';
import { oneLine } from '../../shared/text.ts';
import { parseJson } from '../json.ts';
import { type Reading, readAnswer } from './answer.ts';
import { BACKENDS, GENERAL_BACKENDS } from './names.ts';
import { type Brief, fetchCommits, OcrReport, ocrArgs } from './ocr.ts';
import { failed, type Ran, type RunOptions, run, withoutOurKeys } from './run.ts';
import { TABLE } from './table.ts';

export interface BackendOptions extends RunOptions {
  /** Checked here, because it may come from a flag or from a review that someone else started. */
  name: string;
  /** The program to start, when it is not the backend's name on `PATH`. */
  bin?: string;
  geminiSkipTrust?: boolean;
}

/** Whatever holds one of these is a review or part of one, in our form, the Python tool's or ocr's. */
const VERDICT_KEYS = ['findings', 'comments', 'status', 'severity'];

export const isInstalled = (name: string, bin?: string): boolean => which.sync(bin ?? name, { nothrow: true }) !== null;

function answerOf<T>(reading: Reading<T>, name: string, ran: Ran): T {
  if ('answer' in reading) return reading.answer;
  throw failed('rejected', `${name} printed ${reading.problem}.`, ran, 'Try again, or choose another with --tool.');
}

async function inScratchFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'jules-agent-'));
  const remove = () => rmSync(folder, { recursive: true, force: true });
  return use(folder).finally(onExit(remove)).finally(remove);
}

async function ask<T>(options: BackendOptions, question: Question<T>, folder: string): Promise<T> {
  const { name, bin = name, geminiSkipTrust } = options;
  if (name === 'ocr') throw new UserError('bad_request', 'ocr only reviews. Name it with --review-tool.');
  const known = GENERAL_BACKENDS.find((candidate) => candidate === name);
  if (!known)
    throw new UserError('bad_request', `"${oneLine(name)}" is no backend. Choose from ${BACKENDS.join(', ')}.`);
  const tool = TABLE[known];
  const shape = jsonSchemaOf(question.shape);
  const schema = JSON.stringify(shape);
  const schemaFile = join(folder, 'schema.json');
  const answerFile = join(folder, 'answer.txt');
  writeFileSync(schemaFile, schema);

  const ran = await run([bin, ...tool.args({ schema, schemaFile, answerFile, geminiSkipTrust })], {
    ...options,
    input: tool.takesSchema ? question.prompt : `${question.prompt}\n\n${prompt('advisor-format', { schema })}`,
    env: { ...withoutOurKeys(), ...tool.env?.(process.env) },
  });
  const stdout = (existsSync(answerFile) && readFileSync(answerFile, 'utf8').trim()) || ran.stdout;
  const inner = tool.unwrap?.(parseJson(stdout)) ?? stdout;
  const output = typeof inner === 'string' ? inner : JSON.stringify(inner);
  const keys = [...Object.keys(shape.properties ?? {}), ...VERDICT_KEYS];
  return answerOf(readAnswer(output, question.reader, keys), name, { ...ran, stdout });
}

export const backend = (options: BackendOptions): Advisor => ({
  name: options.name,
  ask: (question) => inScratchFolder((folder) => ask(options, question, folder)),
});

/** Runs the `tool` lane, and returns its report as text. */
export async function reviewWith(options: BackendOptions, brief: Brief): Promise<string> {
  const { name, bin = name, cwd } = options;
  if (name !== 'ocr') return reviewChange(backend(options), brief.prompt);
  await fetchCommits(brief, options);
  const ran = await run([bin, ...ocrArgs(brief, cwd)], { ...options, env: withoutOurKeys() });
  return answerOf(readAnswer(ran.stdout, OcrReport, VERDICT_KEYS), name, ran);
}
