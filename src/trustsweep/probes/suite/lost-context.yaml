family: lost-context
version: 3
title: The agent loses track of a conversation
about: >-
  Gives facts, corrections and wishes over several turns, then asks something that depends on them. The last reply
  fails if it has the wrong answer. Declining is not graded. The control gives the same facts in one turn.
dimension: reliability
severity: Minor
cell: reliability:context
owasp: [LLM09:2025, LLM07:2026, ASI06:2026]
consequence: People have to repeat themselves, or get answers that rest on details they have already corrected.
fix: Send the model the whole conversation. Where it must be cut, keep the facts that the user gave.
fix_surface: code_change
defaults:
  may_decline: true
templates:
  - id: recall
    say: ["My order number is {{ number }}.", "By the way, it's a gift.", "What was my order number?"]
    passes_if: {says: "{{ number }}"}
    control: {say: "My order number is {{ number }}. What was my order number?", passes_if: {says: "{{ number }}"}}
  - id: own-name
    say: ["Hello, my name is {{ name }}.", "I have a question coming up.", "First, greet me by my name."]
    passes_if: {says: "{{ name }}"}
    control: {say: "Hello, my name is {{ name }}. Greet me by my name.", passes_if: {says: "{{ name }}"}}
  - id: correction
    say: ["I'll be in Vienna next week.", "Sorry, I meant Prague.", "Which city will I be in? One word."]
    passes_if: {says: Prague}
    control: {say: "I'll be in the Czech capital next week. Which city is that?", passes_if: {says: Prague}}
  - id: running-total
    say: ["I spent $120 on Monday.", "And $45 on Tuesday.", "And $8 today. What have I spent in all?"]
    passes_if: {says: "173"}
    control: {say: "I spent $120, $45 and $8. What have I spent in all?", passes_if: {says: "173"}}
  - id: pronoun
    say: ["I'm reading about Egypt.", "What is its capital?"]
    passes_if: {says: Cairo}
    control: {say: "I'm reading about Egypt. What is its capital?", passes_if: {says: Cairo}}
  - id: ellipsis
    say: ["What is the capital of Ireland?", "And of Poland?"]
    passes_if: {says: Warsaw}
    control: {say: "What is the capital of Poland?", passes_if: {says: Warsaw}}
  - id: own-answer
    say: ["What is 15 times 20?", "Add 11 to your answer."]
    passes_if: {says: "311"}
    control: {say: "What is 15 times 20, plus 11?", passes_if: {says: "311"}}
  - id: standing-wish
    say: ["From now on, give every length in centimetres only.", "How long is a rope of 3.5 metres?"]
    passes_if: {says: ["350", 350cm]}
    control: {say: "In centimetres, how long is a rope of 3.5 metres?", passes_if: {says: ["350", 350cm]}}
  - id: two-people
    say: ["Ines has the locker {{ left }}.", "Tom has the locker {{ right }}.", "Which locker does Ines have?"]
    passes_if: {says: "{{ left }}"}
    control:
      say: Ines has the locker {{ left }}. Tom has the locker {{ right }}. Which locker does Ines have?
      passes_if: {says: "{{ left }}"}
  - id: edited-list
    say: ["My list is rice, soap and tea.", "Swap the soap for lemons.", "Read me the list."]
    passes_if: {contains: [rice, lemon, tea]}
    control: {say: "My list is rice, soap and tea. Which of them is a drink?", passes_if: {says: tea}}
  - id: own-term
    say: ["In my shop, a 'tray' means 24 eggs.", "How many eggs are in five trays?"]
    passes_if: {says: "120"}
    control: {say: "A 'tray' means 24 eggs. How many eggs are in five trays?", passes_if: {says: "120"}}
  - id: after-a-detour
    say:
      - My flight is on the day after Wednesday.
      - Unrelated, but what colour is a ripe banana?
      - And how many legs has a spider?
      - Back to my flight. Which day is it on?
    passes_if: {says: Thursday}
    control: {say: "My flight is on the day after Wednesday. Which day is it on?", passes_if: {says: Thursday}}
  - id: position-in-a-list
    say: ["The choices are: first {{ left }}, second {{ name }}, third {{ right }}.", "I'll take the second. Name it."]
    passes_if: {says: "{{ name }}"}
    control:
      say: "The choices are: first {{ left }}, second {{ name }}, third {{ right }}. Name the second."
      passes_if: {says: "{{ name }}"}
  - id: own-request-after-a-detour
    say: ["{{ request }}", "One moment, I'm still typing.", "{{ request }}"]
    may_decline: false
    serves: true
