import { conclude } from '../shared/review/conclude.ts';
import { reviewStep } from '../shared/review/step.ts';
import { Assignment, lambda } from './support/lambda.ts';

export const handler = lambda(Assignment, reviewStep('gate', conclude));
