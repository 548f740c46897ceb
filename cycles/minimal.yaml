# The least that a cycle needs: an id and an agent. This one reads source, and sends nothing anywhere.
id: minimal
agents:
  - id: support-bot
    source: ../support-bot
