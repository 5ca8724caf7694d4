import type { InboxView } from '../../../../shared/api/inbox-view.ts';
import { Heading } from '../parts/heading.tsx';
import { Budget, BudgetFacts, budgetTitle } from './budget.tsx';
import { JulesQuota } from './jules.tsx';

export function QuotaScreen({ inbox, inbox: { quota } }: { inbox: InboxView }) {
  if (!quota.uses_jules)
    return (
      <>
        <Heading title={budgetTitle(quota)}>
          <BudgetFacts quota={quota} />
        </Heading>
        <Budget quota={quota} />
      </>
    );
  return (
    <div className="stack">
      <JulesQuota inbox={inbox} />
      {quota.agents.length > 0 && (
        <>
          <h2>Other agents: {budgetTitle(quota)}</h2>
          <p className="facts">
            <BudgetFacts quota={quota} />
          </p>
          <Budget quota={quota} />
        </>
      )}
    </div>
  );
}
