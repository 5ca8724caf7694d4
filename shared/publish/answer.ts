import { z } from 'zod';
import type { Repository } from '../github/github.ts';
import { inert } from '../review/format/comment.ts';
import type { Services } from '../services.ts';
import { collection, untilUncontested } from '../store/doc.ts';
import { cut } from '../text.ts';
import { Intents, once } from '../worker/intent.ts';

const answers = collection(
  z.object({ intents: Intents }),
  ({ repo, number, cause }: { repo: string; number: number; cause: string }) => ({
    pk: `answers#${repo}#${number}`,
    sk: cause,
  }),
);

/** Anybody can copy a marker, so the author counts too. */
export async function ourComment(github: Repository, number: number, marker: string) {
  const self = await github.self();
  return (await github.comments(number)).find(({ author, body }) => author === self && body.includes(marker));
}

/** Comments on an issue or a pull request, once for each cause. False while it is not known whether the comment arrived. */
export function answerOnce(
  services: Services,
  repo: string,
  number: number,
  cause: string,
  text: string,
): Promise<boolean> {
  const github = services.github(repo);
  const body = cut(text, 10_000).split('\n').map(inert).join('\n\n');
  return untilUncontested(services, async () => {
    const doc = await answers.readOr(services, { repo, number, cause }, { intents: {} });
    const { state } = await once(doc, 'comment', {
      call: async (marker) => (await github.createComment(number, `<!-- ${marker} -->\n${body}`)).url,
      find: async (marker) => (await ourComment(github, number, marker))?.url,
    });
    return state !== 'open';
  });
}
