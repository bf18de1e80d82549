title: Report from a database
description: Each Monday, a question is answered from your database, with a chart and a spreadsheet.
questions:
  - {name: database, type: service, label: Database}
  - name: url
    label: Database's address
    help: postgres://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE or sqlite:///PATH, without the password.
  - {name: password, type: secret, label: Password, optional: true}
  - name: question
    type: paragraph
    label: What to report
    help: Such as last week's revenue by region, against the week before.
  - {name: at, type: time, label: Time of day, default: "07:00", more: true}
services:
  - name: $database
    kind: sql
    shared: true
    base_url: $url
    secrets: {password: $password}
agents:
  - name: $name
    instructions: You are an analyst. Give only figures that a query has returned, and name any assumption.
    tools: ["sql__${database}__tables", "sql__${database}__query", chart]
    limits: {steps: 30}
tasks:
  - name: $name
    kind: agent
    input:
      agent: $name
      prompt: |
        Report on this: $question
        Look the tables up, save the result with save_as "report.xlsx", and chart that file.
        Reply with the findings in a few lines, then ![chart](report.png) and [report.xlsx](report.xlsx).
      expect: [{tool: "sql__${database}__query", at_least: 1}]
    cron: $at * * mon
    timezone: $timezone
    retries: 2
    deliver: [{target: $notify}]
