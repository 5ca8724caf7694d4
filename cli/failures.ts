/** The command line is wrong. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

/** The person left a prompt. */
export class Cancelled extends Error {
  override readonly name = 'Cancelled';
  override readonly message = 'Cancelled.';
}
