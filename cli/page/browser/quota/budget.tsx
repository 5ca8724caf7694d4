import type { AgentView, QuotaView } from '../../../../shared/api/quota-view.ts';
import { inDollars } from '../../../../shared/base/money.ts';
import { count } from '../../../../shared/base/text.ts';
import { describeLimit, describeRunning, describeSpend } from '../../../describe/spending.ts';
import { Prose } from '../parts/text.tsx';
import { At } from '../parts/time.tsx';

export const budgetTitle = ({ budget }: QuotaView) =>
  `${inDollars(budget.left_usd)} of ${inDollars(budget.daily_budget_usd)} left`;

export const BudgetFacts = ({ quota: { budget } }: { quota: QuotaView }) => (
  <>
    <span className="legend working">{describeSpend(budget)} spent in the last 24 hours</span>
    <span className="legend needs_you">{inDollars(budget.reserved_usd)} reserved by jobs that are running</span>
    {budget.next_free_at && (
      <span>
        The first of it comes back <At time={budget.next_free_at} />
      </span>
    )}
  </>
);

export const Budget = ({ quota: { budget, agents } }: { quota: QuotaView }) => (
  <div className="stack">
    <div className="gauge" aria-hidden="true">
      <span className="working" style={{ flexGrow: 100 * budget.spent_usd }} />
      <span className="needs_you" style={{ flexGrow: 100 * budget.reserved_usd }} />
      <span style={{ flexGrow: 100 * budget.left_usd }} />
    </div>
    {agents.map((agent) => (
      <AgentCard key={agent.name} agent={agent} />
    ))}
  </div>
);

const AgentCard = ({ agent, agent: { limit } }: { agent: AgentView }) => (
  <section className="card padded stack" aria-label={agent.name}>
    <h2>{agent.name}</h2>
    <p className="facts">
      <span>
        {describeSpend(agent)} for {count(agent.jobs, 'job')}
      </span>
      <span>{describeRunning(agent)} running</span>
    </p>
    {limit && (
      <p>
        {describeLimit(limit)} <At time={limit.tried_again_at} />. <Prose text={limit.reason} />
      </p>
    )}
  </section>
);
