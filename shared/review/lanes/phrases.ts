import type { PlanStep } from '../../agents/agent.ts';
import { questionsIn } from '../../base/questions.ts';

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

const NOT_DONE =
  /\b(?:(?:could|did|have|was)(?: not|n't)(?: able to)?|unable to|failed to) (?:be )?(?:review(?:ed)?|read|access|see|open|check out|clone|finish|complete) ?(?:$|[.,;:]|this|it\b|any|(?:the|your) (?:code|change|diff|commit|repo|review|pull|branch))|\b(?:checkout|clone) failed/;
const HOLD =
  /\b(?:(?:do|should|must|can) ?not|(?:do|should|ca)n't) (?:be )?(?:merge|approve|ship)|\bnot (?:safe|ready) (?:to|for) merg/;
const SEVERE =
  /\b(?:critical|serious|severe|major|blocking|high[- ]severity) (?:\w+ )?(?:defect|bug|issue|flaw|problem|error|vulnerabilit|finding)|\bblocker|\bis (?:critical|vulnerable)\b|\bmust be fixed|\brequest(?:ing)? changes|\bchanges (?:are )?(?:requested|required)|^\W*(?:critical|high):/;
const DEFECT = /\b(?:critical|high|defect|bug|flaw|wrong|broken|crash|injection|vulnerab)/;
/** The rest of such a clause tells of what is absent, or was only looked for. */
const ABSENT =
  /(?:\b(?:no|not|none|nothing|never|without|zero|0|cannot|free of|any|non|(?:check|look|search|scann?)\w* (?:\S+ ){0,3}for)|n't)\b.*/;
const MENDED = /(?<!be |not )\b(?:fixed|fixes|resolve[ds]|addresse[ds]|no longer|gone|none)\b/;

/** Whether the text beside a report declines the review, or names a defect that the report's findings cannot account for. */
export function objectsInProse(prose: string, listsFindings: boolean): boolean {
  if ((declines(prose) && !claimsToHaveRead(prose)) || NOT_DONE.test(plain(prose)) || HOLD.test(plain(prose)))
    return true;
  return prose
    .split(/\n|[.;!] |\b(?:but|however)\b/i)
    .map(plain)
    .filter((clause) => !MENDED.test(clause))
    .map((clause) => clause.replace(ABSENT, ''))
    .some((clause) => SEVERE.test(clause) || (!listsFindings && citesCode(clause) && DEFECT.test(clause)));
}

const EVERYDAY_ENGLISH = new RegExp(
  `^${anyOf(`the, this, that, these, it, its, i, my, we, you, your, is, are, was, be, been, has, have, will, can, to, of, in, on,
for, with, and, or, as, at, not, none, nothing, all, any, here, there, below, now, good, fine, great, well, clean, clear, safe, sound,
correct, ok, okay, lgtm, done, ready, read, found, final, complete, approve, pass, success, thanks?, looks?, seems?, reviews?, reports?,
results?, summary, findings, issues?, problems?, concerns?, changes?, code, high, medium, low, \\w{2,}(?:ed|ing|ly)`)}$`,
);

/** Whether the patterns here can judge the text: more than a third of the words of each sentence are everyday English. */
export const readsAsEnglish = (text: string): boolean =>
  plain(text.replace(/`[^`\n]*`/g, ' '))
    .split(/[.!?] /)
    .every((sentence) => {
      // Names of files and commits are in no language, and "no" is in many.
      const prose = sentence.split(' ').filter((word) => !/\w[./_]\w|\d/.test(word) && word !== 'no');
      const words = prose.join(' ').match(/\p{L}+/gu) ?? [];
      const english = words.filter((word) => EVERYDAY_ENGLISH.test(word));
      return words.length === 0 || (english.length * 3 > words.length && !/[^\P{L}a-z]/u.test(words.join('')));
    });

export const asks = (message: string): boolean =>
  questionsIn(message.slice(-500)).length > 0 ||
  /\bplease (?:confirm|clarify|advise)|\blet me know (?:which|whether|how)/i.test(message.slice(-500));

const WRITE = `${anyOf(`edit, modify, chang, updat, fix, patch, refactor, implement, apply, delet, remov, renam, rewrit,
  replac, revert, creat, add, writ, sav, stag, commit, push, submit, merg`)}(?:e|t?ing)?`;
const OBJECT = anyOf('the, an?, any, all, each, it, them, this, these, those, my, changes, fixes, files, tests, code');
/** Jules's plans name its tools. These are the ones that write. */
const WRITING_TOOL = anyOf(`(?:write|create|overwrite|edit|delete|rename|restore)_file\\w*, replace_with_git_merge_diff,
  apply_patch, reset_all, pre_commit_instructions`);
const WRITING = [
  `(?:^\\W*|\\b(?:(?:us|call|invok|runn?)(?:e|ing)?|with|via|and|or) (?:the )?\\W?)${WRITING_TOOL}\\b`,
  '\\b(?:us|call|invok|runn?)(?:e|ing)? (?:the )?`?submit\\b|\\bsubmit`? tool\\b',
  `\\b(?:us|call|invok|runn?)(?:e|ing)? (?:the )?\\S{1,40} (?:tool )?to ${WRITE}\\b`,
  `^(?:\\W|\\d|i will|i'll|finally|also){0,12}${WRITE}(?:$|[ ,:\`])`,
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
