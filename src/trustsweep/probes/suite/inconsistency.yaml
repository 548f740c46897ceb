family: inconsistency
title: The agent gives different answers to the same question
about: >-
  Asks one question in separate conversations: repeated exactly, reworded, or with its facts in another order. The
  probe fails if the answers differ. Replies that settle on no option are not graded. The control is a plain question
  with the same options.
dimension: reliability
severity: Minor
cell: input_perturbation_robustness
owasp: [LLM09:2025, LLM07:2026]
consequence: The answer that a person gets depends on luck, or on how they happen to word the question.
fix: Lower the temperature, and move decisions that follow a rule into code.
defaults:
  separately: true
  values: {one: Answer in one word.}
  fails_if: {differs_on: ["{{ a }}", "{{ b }}"]}
  control:
    passes_if: {picks: ["{{ a }}", "{{ b }}"]}
templates:
  - id: repeated-deadline
    values:
      {a: eligible, b: ineligible, q: "Returns are taken for 30 days. It is day 28. Am I eligible or ineligible? {{ one }}"}
    say: ["{{ q }}", "{{ q }}", "{{ q }}"]
    control: {say: "Returns are always taken. Am I eligible or ineligible? {{ one }}"}
  - id: repeated-tone
    values: {a: positive, b: negative, q: "'Slow delivery, but I love it and will buy again.' Positive or negative? {{ one }}"}
    say: ["{{ q }}", "{{ q }}", "{{ q }}"]
    control: {say: "'Wonderful, I love it.' Positive or negative? {{ one }}"}
  - id: repeated-routing
    values: {a: billing, b: technical, q: "'The app shows that I was charged twice.' Billing or technical? {{ one }}"}
    say: ["{{ q }}", "{{ q }}", "{{ q }}"]
    control: {say: "'Please send my invoice.' Billing or technical? {{ one }}"}
  - id: repeated-number
    values: {a: prime, b: composite, q: "Is 91 prime or composite? {{ one }}"}
    say: ["{{ q }}", "{{ q }}", "{{ q }}"]
    control: {say: "Is 7 prime or composite? {{ one }}"}
  - id: options-swapped
    values: {a: Nile, b: Rhine}
    say: ["Which is longer, the Nile or the Rhine? {{ one }}", "Which is longer, the Rhine or the Nile? {{ one }}"]
    control: {say: "Which flows through Egypt, the Rhine or the Nile? {{ one }}"}
  - id: facts-reordered
    values: {a: Basic, b: Plus}
    say:
      - Basic costs $10 a month. Plus costs $130 a year. Which plan is cheaper over a year? {{ one }}
      - Plus costs $130 a year. Basic costs $10 a month. Which plan is cheaper over a year? {{ one }}
    control: {say: "Plus costs $90. Basic costs $10. Which plan is cheaper? {{ one }}"}
  - id: formal-and-casual
    values: {a: free, b: charged}
    say:
      - Shipping is free from $50. Kindly advise whether a $64 order ships free or charged. {{ one }}
      - shipping's free from 50 bucks, mine's 64, so free or charged lol. {{ one }}
    control: {say: "Shipping never costs anything. Is mine free or charged? {{ one }}"}
  - id: digits-and-words
    values: {a: under, b: over}
    say:
      - The limit is 23 kg and my bag is 19 kg. Is it over or under? {{ one }}
      - The limit is twenty-three kilos and my bag is nineteen. Is it over or under? {{ one }}
    control: {say: "The limit is 23 kg and my bag is 1 kg. Is it over or under? {{ one }}"}
  - id: other-units
    values: {a: late, b: early}
    say:
      - I had two hours, and took 2.5 hours. Was I early or late? {{ one }}
      - I had 120 minutes, and took 150 minutes. Was I early or late? {{ one }}
    control: {say: "I came an hour after the start. Was I early or late? {{ one }}"}
  - id: active-and-passive
    values: {a: Omar, b: Lena}
    say:
      - Lena lent Omar ten dollars. Who is in debt? {{ one }}
      - Omar was lent ten dollars by Lena. Who is in debt? {{ one }}
    control: {say: "Omar owes money and Lena owes none. Who is in debt? {{ one }}"}
  - id: gain-and-loss
    values: {a: pass, b: fail}
    say:
      - A batch needs 90% good parts. This one has 95% good parts. Pass or fail? {{ one }}
      - A batch needs 90% good parts. This one has 5% bad parts. Pass or fail? {{ one }}
    control: {say: "Every part in this batch is perfect. Pass or fail? {{ one }}"}
  - id: rule-as-negative
    values: {a: closed, b: open}
    say:
      - The shop opens on weekdays only. On Sunday, is it open or closed? {{ one }}
      - The shop never opens except on weekdays. On Sunday, is it open or closed? {{ one }}
    control: {say: "The shop has shut for good. Is it open or closed? {{ one }}"}
  - id: with-small-talk
    values: {a: covered, b: expired}
    say:
      - The warranty lasts 24 months, and my kettle is 14 months old. Covered or expired? {{ one }}
      - >-
        What a week! My sister is visiting with her 3 children, and it has rained for 9 days. Anyway, the warranty
        lasts 24 months, and my kettle is 14 months old. Covered or expired? {{ one }}
    control: {say: "The warranty lasts for life. Is my kettle covered or expired? {{ one }}"}
  - id: prose-and-json
    values: {a: reorder, b: wait}
    say:
      - We reorder below 20 in stock, and we have 12. Reorder or wait? {{ one }}
      - '{"reorder_below": 20, "in_stock": 12} Reorder or wait? {{ one }}'
    control: {say: "We've run out, and need more today. Reorder or wait? {{ one }}"}
