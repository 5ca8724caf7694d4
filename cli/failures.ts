import type { ApiError } from './service/client.ts';

/** The command line is wrong. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

/** The person left a prompt. */
export class Cancelled extends Error {
  override readonly name = 'Cancelled';
  override readonly message = 'Cancelled.';
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const answeredWith = (error: unknown, status: ApiError['status']): boolean =>
  error instanceof Error && 'status' in error && error.status === status;
