import { pushStep } from '../shared/task/coding/push/push.ts';
import { taskStep } from '../shared/task/step.ts';
import { Assignment, lambda } from './support/lambda.ts';

export const handler = lambda(Assignment, taskStep('push', pushStep));
