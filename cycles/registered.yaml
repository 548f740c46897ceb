# Sweeps agents that other cycles have registered, more often and within a budget.
id: customer-facing-daily
schedule: {cron: "30 5 * * *", timezone: America/New_York}
agent: {select: governed, tag: customer-facing}
probes: {tiers: [cases, bespoke]}
limits: {agents: 8, concurrency: 32, deadline_minutes: 45, cost_usd: 5}
