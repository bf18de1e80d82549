title: Watch a page
description: It tells you of a change that matters. A quiet check is free, and a month of silence is an alarm.
questions:
  - {name: page, type: url, label: Page's address}
  - name: matters
    label: What matters
    help: Such as the price falling below 200.
    default: any change of substance
  - {name: select, label: Part of the page, help: A CSS selector., optional: true, more: true}
agents:
  - name: $name
    instructions: You judge changes to a web page, and report in two or three lines.
    tools: []
tasks:
  - name: $name
    kind: agent
    input:
      agent: $name
      prompt: |
        Below is a page as first seen, or how it has changed. What matters to me: $matters
        If it is first seen, say how that stands now. If a change matters, say what it was and what it is,
        and link to the page. Otherwise call nothing_to_report.
    watch: {page: $page, select: $select}
    cron: 0 * * * *
    timezone: $timezone
    retries: 2
    alert_after: 2592000
    deliver: [{target: $notify}]
