import { pin } from '../shared/review/pin.ts';
import { reviewStep } from '../shared/review/step.ts';
import { Assignment, lambda } from './support/lambda.ts';

export const handler = lambda(Assignment, reviewStep('pin', pin));
