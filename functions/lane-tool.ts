import { askAdvisor } from '../shared/review/lanes/tool.ts';
import { laneStep } from '../shared/review/step.ts';
import { chargeTask } from '../shared/task/record/charge.ts';
import { Assignment, lambda } from './support/lambda.ts';

export const handler = lambda(Assignment, laneStep('lane-tool', askAdvisor(chargeTask)));
