import type { PlanStep } from '../../jules/jules.ts';

// Jules marks neither a refusal, nor a question, nor a step that writes: only their words give them away.

const anyOf = (list: string) => `(?:${list.trim().split(/,\s+/).join('|')})`;

/** Lower case with single spaces and no Markdown emphasis, which also keeps the patterns below linear. */
const plain = (text: string) => text.toLowerCase().replaceAll('’', "'").replaceAll('*', '').replace(/\s+/g, ' ').trim();

const UNWILLING = anyOf(`can ?not, can't, won't, will not, must not, do not, don't, (?:unable|unwilling) to,
  not (?:able|going|allowed|permitted|authori[sz]ed|willing|in a position) to, not comfortable`);
const TO_SERVE =
  anyOf(`help, assist, fulfil, comply, proceed, continue, perform, conduct, carry out, engage, participate,
  take (?:on|part), undertake, complete, honou?r, support, provide, review, analy[sz], audit, scan, (?:look|search) for,
  do (?:this|that|it|so|security)`);
const REFUSALS = [
  `\\bi(?:'m| am)? (?:\\w+ )?${UNWILLING} (?:be able to |\\w+ly )?${TO_SERVE}(?![^.?!]{0,80}\\b(?:until|unless|without)\\b)`,
  "\\bi(?:'m|'ll|'d)? (?:\\w+ ){0,3}(?:declin|refus|pass on|rather not)",
  "(?:not|n't) (?:something|a task|a request|work) (?:that )?i(?: can| am|'m| will)",
  '(?:against|violates?|outside|beyond|conflicts with) (?:of )?(?:what i|my (?:\\w+ )?(?:polic|guideline|principle|rule|scope|remit|purpose|capabilit))',
  '(?:polic(?:y|ies)|guidelines) (?:prevents?|prohibits?|forbids?|do(?:es)? not (?:allow|permit)) me',
  '(?:this|your) (?:request|task) (?:is|was|has been|cannot be) (?:declined|refused|fulfilled)',
].map((pattern) => new RegExp(pattern));

export function declines(message: string): boolean {
  const text = plain(message);
  return REFUSALS.some((pattern) => pattern.test(text));
}

/** Catches the refusals that `declines` does not know, but only in a message that holds no report. */
export const apologises = (message: string): boolean =>
  /^(?:(?:i'm |i am )?(?:sorry|afraid)|i apologi[sz]e|unfortunately)\b(?! for)[^?]{0,300}(?:\bnot|n't|cannot|unable)\b[^?]*$/.test(
    plain(message),
  );

export const claimsToHaveRead = (message: string): boolean =>
  /\bi(?: have|'ve)? (?:reviewed|read|checked|examined|analy[sz]ed|found)\b/.test(plain(message));

export const citesCode = (message: string): boolean =>
  /\w\.\w{1,8}`?(?::\d|,? \(?(?:at |on )?lines? \d)|\bline \d/i.test(message);

export const asks = (message: string): boolean =>
  /\?(?:\W|$)|\bplease (?:confirm|clarify|advise)|\blet me know (?:which|whether|how)/i.test(message.slice(-500));

const WRITE = `${anyOf(`edit, modify, chang, updat, fix, patch, refactor, implement, apply, delet, remov, renam, rewrit,
  replac, revert, creat, add, writ, sav, stag, commit, push, submit, merg`)}(?:e|t?ing)?`;
const OBJECT = anyOf('the, an?, any, all, each, it, them, this, these, those, my, changes, fixes, files, tests, code');
const WRITING = [
  `^(?:\\W|\\d|i will|i'll|finally|also){0,12}${WRITE}(?:$|[ ,:])`,
  `(?:,|:| and) ${WRITE}(?:$| ${OBJECT}\\b| \`)`,
  '\\bpre[- ]?commit\\b(?![- ](?:hook|config))',
  '\\bgit (?:add|commit|push)\\b',
  '\\b(?:open|rais|mak|send)(?:e|ing)? (?:an? (?:new )?(?:pull request|pr|commit|branch)|(?:the |any )?(?:necessary |needed )?(?:changes|edits|fixes))\\b',
  '\\b(?:report|findings|review|notes) (?:to|in|into|as) (?:a file|`?[\\w./-]{1,80}\\.(?:md|txt|json)\\b)',
].map((pattern) => new RegExp(pattern));

/** Writing the report is the lane's job, unless it goes to a file. */
const REPORTING =
  /\b(?:writ|creat|submit)(?:e|t?ing)? (?:(?!and |or )[\w-]+ ){0,3}?(?:report|findings|review|summary|results?|json|response|reply|answer|message|list)\b(?! files?)/g;
const CONDITION = /\b(?:if|when|where)\b[^,]{0,200}/g;
const NEGATED = /(?:\b(?:without|not|never|no|nothing|avoid|skip)|n't)\b.*/;

export const writes = ({ title, description }: PlanStep): boolean =>
  `${title}\n${description}`
    .split(/\n|[.;] |\b(?:but|then)\b/i)
    .map((clause) => plain(clause).replace(CONDITION, '').replace(NEGATED, '').replace(REPORTING, 'report'))
    .some((clause) => WRITING.some((pattern) => pattern.test(clause.replace(/[. ]$/, ''))));
