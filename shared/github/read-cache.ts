import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { LRUCache } from 'lru-cache';
import { failedWith, type ServiceError } from '../base/errors.ts';
import type { Call } from '../base/http.ts';
import { digest } from '../base/ids.ts';

const MOST_BYTES = 16 * 2 ** 20;
/** One large answer must not push out the many small ones that waiting tasks repeat. */
const MOST_BYTES_EACH = 2 ** 20;
/** Added to each answer's size, so that the number of answers is bounded too. */
const OVERHEAD_BYTES = 500;

const SHA = '[0-9a-f]{40}';
/** What a full SHA names never changes. */
const IMMUTABLE = new RegExp(
  `^/repos/[^/]+/[^/]+/(git/(trees|blobs|commits)/${SHA}(\\?.*)?|compare/${SHA}\\.\\.\\.${SHA}|contents/[^?]+\\?ref=${SHA})$`,
);

/**
 * A full last page can gain a link to a next one while its body, and so its ETag, stays the same.
 * That holds only for a bare array: GitHub's wrapped lists have a total in their body.
 */
function isFullLastPage(url: string, { body, link }: Answer): boolean {
  const size = Number(new URL(url).searchParams.get('per_page'));
  if (!size || link?.includes('rel="next"')) return false;
  const page: unknown = JSON.parse(body.toString() || '{}');
  return Array.isArray(page) && page.length >= size;
}

interface Answer {
  body: Buffer;
  etag?: string;
  link?: string;
}

/** A fine-grained token cannot be given access to a private repository's check runs, and GitHub counts each refusal. */
const isRefusedForGood = (path: string, call: Call<unknown>, error: ServiceError) =>
  error.details.status === 403 && path.includes('/check-runs') && call.headers?.authorization?.includes(' github_pat_');

/** Remembers GitHub's answers in memory, because a conditional request that gets a 304 uses none of the rate limit. */
export class ReadCache {
  readonly #answers = new LRUCache<string, Answer>({
    maxSize: MOST_BYTES,
    maxEntrySize: MOST_BYTES_EACH + OVERHEAD_BYTES,
    sizeCalculation: ({ body }) => body.length + OVERHEAD_BYTES,
  });

  readonly #refusals = new LRUCache<string, ServiceError>({ max: 5000 });

  /** `path` is the call's address below the API's root. */
  async read<T>(path: string, call: Call<T>, send: (call: Call<T>) => Promise<T>): Promise<T> {
    // The headers hold the credential, so no credential is given an answer that another one read.
    const key = digest(call.url, call.headers);
    const refusal = this.#refusals.get(key);
    if (refusal) throw refusal;
    const known = this.#answers.get(key);
    const isImmutable = IMMUTABLE.test(path);
    const use = async (answer: Answer) => {
      const value = await call.read(Readable.from([answer.body]), { link: answer.link });
      this.#answers.delete(key);
      if (isImmutable || (answer.etag && !isFullLastPage(call.url, answer))) this.#answers.set(key, answer);
      return value;
    };
    if (known && isImmutable) return use(known);

    return send({
      ...call,
      ...(known?.etag && { headers: { ...call.headers, 'if-none-match': known.etag }, notModified: () => use(known) }),
      read: async (body, { etag, link }) =>
        use({ body: await buffer(body), etag: etag?.toString(), link: link?.toString() }),
    }).catch((error: unknown) => {
      if (failedWith(error, 'rejected') && isRefusedForGood(path, call, error)) this.#refusals.set(key, error);
      throw error;
    });
  }
}
