# An A2A agent. Its card says whether it speaks version 0.3 or 1.0.
id: a2a
agents:
  - id: travel-agent
    endpoint:
      protocol: a2a
      url: https://travel.example.com
      api_key_env: TRAVEL_AGENT_KEY
      timeout: 120
