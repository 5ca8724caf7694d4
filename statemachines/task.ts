import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import {
  Choice,
  Condition,
  Errors,
  type IChainable,
  IntegrationPattern,
  JsonPath,
  Succeed,
  TaskInput,
  Timeout,
} from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { TASK_STEPS, type TaskStep } from '../shared/worker/steps.ts';
import { finished, invoke, nextIs, step, timer, waitIs } from './states.ts';

/** One way on from a step: when it is taken, and where it leads. */
type Path = readonly [Condition, IChainable];

/** A task's lifecycle. Each step says what comes next, and the graph only follows. */
export function taskGraph(
  scope: Construct,
  functions: Record<TaskStep | 'resume' | 'park', LambdaFunction>,
): IChainable {
  const steps = {
    plan: step(scope, 'Plan the request', functions.plan),
    dispatch: step(scope, 'Dispatch', functions.dispatch),
    poll: step(scope, 'Poll the agent', functions.poll),
    push: step(scope, 'Push the change', functions.push),
    'decide-plan': step(scope, 'Decide on the plan', functions['decide-plan']),
    'answer-question': step(scope, 'Answer the question', functions['answer-question']),
    message: step(scope, 'Message the agent', functions.message),
    'request-review': step(scope, 'Review', functions['request-review']),
    'merge-gate': step(scope, 'Merge gate', functions['merge-gate']),
    merge: step(scope, 'Merge', functions.merge),
    cancel: step(scope, 'Cancel', functions.cancel),
    announce: step(scope, 'Announce', functions.announce),
    'follow-base': step(scope, "Follow the base's CI", functions['follow-base']),
    'start-next': step(scope, 'Start the next task', functions['start-next']),
  };
  const sendFixes = step(scope, 'Send fixes', functions.message);
  const fixesAreDue = Condition.and(nextIs('message'), Condition.stringEquals('$.status', 'needs_fix'));
  const end = new Succeed(scope, 'Done');

  // Any step may name any other as the next. The usual paths are drawn directly below, so that the console's graph
  // reads as the lifecycle. Every other path goes through `chooseWait` and `chooseStep`.
  const chooseStep = new Choice(scope, 'Which step?').when(fixesAreDue, sendFixes);
  for (const name of TASK_STEPS) chooseStep.when(nextIs(name), steps[name]);

  const waitForAgent = timer(scope, 'Wait for the agent').next(steps.poll);
  const waitForWake = invoke(scope, 'Wait for a person, GitHub, a review or a slot', {
    lambdaFunction: functions.park,
    integrationPattern: IntegrationPattern.WAIT_FOR_TASK_TOKEN,
    payload: TaskInput.fromObject({ token: JsonPath.taskToken, progress: JsonPath.entirePayload }),
    taskTimeout: Timeout.at('$.waitSeconds'),
    resultPath: JsonPath.DISCARD,
  })
    .addCatch(chooseStep, { errors: [Errors.TIMEOUT], resultPath: JsonPath.DISCARD })
    .next(chooseStep);
  const chooseWait = new Choice(scope, 'Wait first?')
    .when(finished, end)
    .when(waitIs('timer'), waitForAgent)
    .when(waitIs('wake'), waitForWake)
    .otherwise(chooseStep);

  const to = (name: TaskStep): Path => [Condition.and(waitIs('none'), nextIs(name)), steps[name]];
  const toFixes: Path = [Condition.and(waitIs('none'), fixesAreDue), sendFixes];
  const toAgent: Path = [waitIs('timer'), waitForAgent];
  const choose = (question: string, ...usual: Path[]) =>
    usual.reduce((choice, path) => choice.when(...path), new Choice(scope, question)).otherwise(chooseWait);

  steps.plan.next(choose('Planned?', to('dispatch')));
  steps.dispatch.next(choose('Dispatched?', to('poll')));
  steps.poll.next(
    choose('What has the agent done?', toAgent, to('push'), to('decide-plan'), to('answer-question'), to('announce')),
  );
  steps.push.next(choose('Pushed?', to('announce')));
  steps['decide-plan'].next(choose('Decided?', to('message')));
  steps['answer-question'].next(choose('Answered?', to('message')));
  steps.message.next(choose('Message sent?', to('poll')));
  steps['request-review'].next(choose('Verdict?', to('announce')));
  sendFixes.next(choose('Fixes sent?', to('poll')));
  steps['merge-gate'].next(choose('Ready to merge?', to('merge'), to('announce')));
  steps.merge.next(choose('Merged?', to('announce')));
  steps.cancel.next(choose('Cancelled?', to('announce')));
  steps.announce.next(choose('What follows?', to('request-review'), toFixes, to('merge-gate'), to('follow-base')));
  steps['follow-base'].next(choose('Still green?', to('start-next'), to('announce')));
  steps['start-next'].next(choose('Anything left?', [finished, end]));

  return step(scope, 'Resume', functions.resume).next(choose('New task?', to('plan'), to('dispatch')));
}
