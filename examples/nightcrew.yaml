# nightcrew apply examples/nightcrew.yaml --dry-run
agents:
  - name: reporter
    instructions: |
      You write short, dry news briefs. Link every source.
    tools: [web_search, web_fetch]
    limits: {steps: 20}
tasks:
  - name: morning-digest
    kind: agent
    input:
      agent: reporter
      prompt: |
        List what was posted on https://blog.python.org/ in the 24 hours before this run,
        one line each. If there is nothing, call nothing_to_report.
    cron: "30 7 * * 1-5"
    timezone: Europe/Zurich
    retries: 2
    triggers:
      - on: error
        task: post-mortem
  - name: post-mortem
    kind: agent
    input:
      agent: operator
      prompt: Explain why the run that triggered this one failed, and what would mend it.
