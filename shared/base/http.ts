import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, type Dispatcher, request } from 'undici';
import { z } from 'zod';
import { timeLeft } from './deadline.ts';
import { failedWith, ServiceError } from './errors.ts';
import { type KeyName, type KeyRing, type Keys, redact } from './keys.ts';
import { inMegabytes, LIMITS } from './limits.ts';
import { cut, oneLine } from './text.ts';

// No attempt starts after the window, so a call takes at most 10 + 15 s of a Lambda's 60.
const TIMEOUT_MS = 15_000;
const RETRY_WINDOW_MS = 10_000;
const RETRY_PAUSES_MS = [150, 600];
const LONGEST_PAUSE_MS = 3_000;
/** A write that is cut off may or may not have been done, so none starts with less time than this. */
const LEAST_WRITE_MS = 2_000;
const MAX_REDIRECTS = 3;

// A kept-alive socket that the server has dropped would make a write `unclear`, so each write connects afresh.
const freshConnections = new Agent({ pipelining: 0 });

export interface ErrorResponse {
  status: number;
  headers: Dispatcher.ResponseData['headers'];
  retryAfterSeconds?: number;
  /** The service's own words, on one line and without keys. */
  message: string;
  /** Google's `error.status`. */
  code?: string;
}

export interface Service {
  name: string;
  /** The setting that holds its address. */
  setting: string;
  keys: Keys;
  /** The error for any answer that is neither a success nor a 5xx. */
  explain(refusal: ErrorResponse): ServiceError;
  /** What to add to the error for a 5xx, which may come with the service's `words`, or for no answer. */
  explainOutage?(words?: string): string;
}

export interface Call<T> {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH';
  url: string;
  headers?: Record<string, string>;
  json?: object;
  read(body: AsyncIterable<Buffer>, headers: ErrorResponse['headers']): Promise<T>;
  /** Takes the place of `read` when a conditional request gets a 304. */
  notModified?(): Promise<T>;
  /** Treat it like a read although it is no GET: doing it twice is harmless. */
  repeatable?: boolean;
  maxBytes?: number;
  timeoutMs?: number;
}

/** Jules answers with zero bytes where it means `{}`. */
export const jsonAs =
  <T>(schema: z.ZodType<T>) =>
  async (body: AsyncIterable<Buffer>): Promise<T> =>
    schema.parse(JSON.parse((await text(body)) || '{}'));

/** The key, or an error that says how to set it when it is missing or cannot go in a header. */
export function requireKey(keys: Keys, name: KeyName, ring: KeyRing): string {
  const key = keys[name]?.trim();
  if (!key) throw new ServiceError('no_key', `No ${name} is set. ${ring.howToSet(name)}`);
  if (/^[!-~]+$/.test(key)) return key;
  throw new ServiceError(
    'refused_key',
    `The ${name} holds a space, a line break or another character that no key has. ${ring.howToSet(name)}`,
  );
}

/** Encodes each segment of a path. A `..` would send the request, and the key, to another resource. */
export function encodePath(path: string): string {
  const segments = path.split('/');
  if (segments.some((segment) => /^\.{0,2}$|\p{Cs}/u.test(segment))) {
    throw new ServiceError('not_found', `"${cut(oneLine(path), 200)}" is not a valid name or path.`);
  }
  return segments.map(encodeURIComponent).join('/');
}

/** Undefined for a 404, and for any other status that means "nothing there" at this endpoint. */
export const unlessMissing = <T>(answer: Promise<T>, ...statuses: number[]): Promise<T | undefined> =>
  answer.catch((error: unknown) => {
    if (failedWith(error, 'not_found')) return undefined;
    if (failedWith(error, 'rejected') && statuses.includes(error.details.status ?? 0)) return undefined;
    throw error;
  });

export async function* limitBytes(
  chunks: AsyncIterable<Buffer>,
  maxBytes: number,
  what: string,
): AsyncIterable<Buffer> {
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new ServiceError('too_large', `${what} is past the limit of ${inMegabytes(maxBytes)}.`);
    yield chunk;
  }
}

/** Makes one call. A read is tried again after a temporary fault; a write never is. Throws only `ServiceError`. */
export async function send<T>(service: Service, call: Call<T>): Promise<T> {
  const isRead = call.method === 'GET' || call.repeatable === true;
  const lastStart = Date.now() + RETRY_WINDOW_MS;
  for (const usualPause of isRead ? RETRY_PAUSES_MS : []) {
    try {
      return await attempt(service, call, isRead);
    } catch (error) {
      if (!failedWith(error, 'unavailable', 'rate_limit') || error.details.outOfTime) throw error;
      const pause = Math.max(usualPause, (error.details.retryAfterSeconds ?? 0) * 1000);
      if (pause > Math.min(LONGEST_PAUSE_MS, timeLeft()) || Date.now() + pause > lastStart) throw error;
      await sleep(pause);
    }
  }
  return attempt(service, call, isRead);
}

async function attempt<T>(service: Service, call: Call<T>, isRead: boolean): Promise<T> {
  const fault = (what: string, harmless: boolean, details = {}, cause?: unknown, words?: string) => {
    const sequel = harmless
      ? `. If this lasts, check ${service.setting}.`
      : ', so the request may or may not have been done.';
    const message = [`${service.name} ${what}${sequel}`, service.explainOutage?.(words)].filter(Boolean).join(' ');
    return new ServiceError(harmless ? 'unavailable' : 'unclear', message, details, { cause });
  };

  const [left, usual] = [timeLeft(), call.timeoutMs ?? TIMEOUT_MS];
  const outOfTime = (what: string, harmless = true) =>
    new ServiceError(harmless ? 'unavailable' : 'unclear', `${service.name} ${what}.`, { outOfTime: true });
  if (left <= (isRead ? 0 : LEAST_WRITE_MS)) throw outOfTime('was not called, because the time had run out');
  const tooSlow = () =>
    left < usual
      ? outOfTime(`had not answered when the time ran out${isRead ? '' : ', and may have done as asked'}`, isRead)
      : fault('did not answer in time', isRead);

  const signal = AbortSignal.timeout(Math.min(left, usual));
  const {
    statusCode: status,
    headers,
    body,
  } = await followRedirects(call, signal).catch((error: unknown) => {
    if (signal.aborted) throw tooSlow();
    const code = SystemError.safeParse(error).data?.code ?? 'unknown cause';
    const neverLeft = NEVER_CONNECTED.test(code);
    throw fault(
      `${neverLeft ? 'could not be reached' : 'dropped the connection'} (${code})`,
      isRead || neverLeft,
      {},
      error,
    );
  });
  const chunks = limitBytes(body, call.maxBytes ?? LIMITS.responseBytes, `The answer from ${service.name}`);

  if (status === 304 && call.notModified) return body.dump().then(call.notModified);
  if (status >= 300) {
    const retryAfterSeconds = Seconds.safeParse(headers['retry-after']).data;
    const { error, message, errors } = await jsonAs(ErrorBody)(chunks).catch(() => ErrorBody.parse({}));
    const said = [error?.message, message, ...errors].filter(Boolean).join(': ');
    const words = cut(oneLine(redact(said, service.keys)), 500);
    if (status >= 500) throw fault(`answered ${status}`, isRead, { status, retryAfterSeconds }, undefined, words);
    throw service.explain({
      status,
      headers,
      retryAfterSeconds,
      message: words || 'no reason given',
      code: error?.status,
    });
  }
  try {
    return await call.read(chunks, headers);
  } catch (error) {
    if (isRead && error instanceof ServiceError) throw error;
    const field = error instanceof z.ZodError ? ` (at "${error.issues[0]?.path.join('.')}")` : '';
    throw signal.aborted ? tooSlow() : fault(`gave an unreadable answer${field}`, isRead, { status }, error);
  } finally {
    discard(body);
  }
}

/** A redirect to another origin gets neither our headers, which carry the key, nor a write's body. */
async function followRedirects(call: Call<unknown>, signal: AbortSignal): Promise<Dispatcher.ResponseData> {
  const { method, json } = call;
  const first = new URL(call.url);
  let url = first;
  for (let redirects = 0; ; redirects++) {
    const response = await request(url, {
      method,
      signal,
      headers: {
        'user-agent': 'jules-agent',
        ...(json && { 'content-type': 'application/json' }),
        ...(url.origin === first.origin && call.headers),
      },
      body: json && JSON.stringify(json),
      dispatcher: method === 'GET' ? undefined : freshConnections,
    });
    const { statusCode, headers, body } = response;

    const followed = method === 'GET' ? [301, 302, 303, 307, 308] : [307, 308];
    if (!followed.includes(statusCode) || !headers.location || redirects === MAX_REDIRECTS) return response;
    url = new URL(String(headers.location), url);
    if (method !== 'GET' && url.origin !== first.origin) return response;
    discard(body);
  }
}

/** undici reports the end of an unread body as an error, which would be fatal with no listener. */
const discard = (body: Readable) => body.on('error', () => {}).destroy();

const NEVER_CONNECTED =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|UND_ERR_CONNECT_TIMEOUT|ERR_INVALID_URL)$|CERT|VERIFY/;
const SystemError = z.object({ code: z.string() });
const Seconds = z.string().regex(/^\d+$/).transform(Number);

/** Google nests its message in `error`; GitHub adds the particulars in `errors`. */
const ErrorBody = z.object({
  error: z.object({ message: z.string().optional(), status: z.string().optional() }).optional().catch(undefined),
  message: z.string().optional(),
  errors: z.array(z.union([z.string(), z.object({ message: z.string() }).transform((e) => e.message)])).catch([]),
});
