import type { z } from 'zod';

/** A backend tool on the user's machine, or a model API. */
export interface Advisor {
  /** The tool's or the model's name, for the timeline. */
  readonly name: string;
  /** Throws a `ServiceError` when the advisor fails or its answer does not fit. */
  ask<T>(question: Question<T>): Promise<T>;
}

export interface Question<T> {
  prompt: string;
  /** The strict shape that the advisor is told to answer in. */
  shape: z.ZodType;
  /** Reads the answer, more generously than `shape`. */
  reader: z.ZodType<T>;
}
