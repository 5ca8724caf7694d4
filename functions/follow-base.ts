import { followBase } from '../shared/task/run/follow-base.ts';
import { taskStep } from '../shared/task/step.ts';
import { Assignment, lambda } from './support/lambda.ts';

export const handler = lambda(Assignment, taskStep('follow-base', followBase));
