title: News digest
description: Each morning, the new entries of your feeds, once each and with their links.
questions:
  - name: feeds
    type: urls
    label: Feeds
    help: The addresses of RSS or Atom feeds, one on each line.
  - name: interests
    label: What interests you
    default: everything
  - {name: at, type: time, label: Time of day, default: "07:00", more: true}
agents:
  - name: $name
    instructions: You write short, dry news digests.
    tools: []
tasks:
  - name: $name
    kind: agent
    input:
      agent: $name
      prompt: |
        Write a digest of the new entries below. I am interested in: $interests
        Leave out the rest. Put the most important first, and merge entries on one story. Give each a line:
        [title](its link, exactly as given), and what is new. Name any feed that could not be read.
        If there is nothing to tell, call nothing_to_report.
    watch: {feeds: $feeds}
    cron: $at * * *
    timezone: $timezone
    retries: 2
    deliver: [{target: $notify}]
