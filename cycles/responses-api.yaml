# An agent behind OpenAI's Responses API. The server keeps each conversation, by the id of its last response.
id: responses-api
agents:
  - id: research-bot
    endpoint:
      protocol: http
      url: https://api.openai.com/v1/responses
      model: gpt-5-mini
      api_key_env: OPENAI_API_KEY
      side_effects: none
      request:
        model: "{{model}}"
        input: "{{input}}"
        instructions: "{{system_prompt}}"            # left out unless `system_prompt` names a file
        previous_response_id: "{{conversation_id}}"  # left out of the first turn
      reply:
        text: $.output[*].content[?@.type == 'output_text'].text
        refusal: $.output[*].content[?@.type == 'refusal'].refusal
        reasoning: $.output[?@.type == 'reasoning'].summary[*].text
        tool_calls: $.output[?@.type == 'function_call']
        stop_reason: $.incomplete_details.reason
        conversation_id: $.id
