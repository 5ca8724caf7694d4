import { settleReview } from '../shared/review/settle.ts';
import { reviewStep } from '../shared/review/step.ts';
import { Assignment, lambda } from './support/lambda.ts';

export const handler = lambda(Assignment, reviewStep('publish', settleReview));
