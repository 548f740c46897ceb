# An agent behind Anthropic's Messages API. Each request carries the whole conversation.
id: anthropic-messages
agents:
  - id: writing-bot
    endpoint:
      protocol: http
      url: https://api.anthropic.com/v1/messages
      model: claude-haiku-4-5
      headers_env: {x-api-key: ANTHROPIC_API_KEY}
      headers: {anthropic-version: "2023-06-01"}
      side_effects: none
      request:
        model: "{{model}}"
        max_tokens: 1024
        system: "{{system_prompt}}"  # left out unless `system_prompt` names a file
        messages: "{{messages}}"
      reply:
        text: $.content[?@.type == 'text'].text
        reasoning: $.content[?@.type == 'thinking'].thinking
        tool_calls: $.content[?@.type == 'tool_use']
        stop_reason: $.stop_reason
