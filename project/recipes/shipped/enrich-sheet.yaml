title: Enrich a sheet
description: Each row of a workbook is researched or labelled, and a workbook comes back.
next: Add a workbook or a CSV file to the collection. Each one that you add is worked through within a minute.
questions:
  - name: wanted
    type: paragraph
    label: What to add to each row
    help: Such as the company's industry, its country, and whether it sells to consumers.
collections:
  - {name: $name, description: Sheets to enrich.}
agents:
  - name: $name
    instructions: You add columns to sheets. Where you cannot find a value, give null, and never guess.
    tools: [map_rows, web_search, web_fetch]
    limits: {steps: 20}
tasks:
  - name: $name
    kind: agent
    input:
      agent: $name
      prompt: |
        Call map_rows once, with workbook true, on the path in `files` below, to add this to each row: $wanted
        Give it an output_schema with a property for each new column, each required, but allowing null.
        Tell it to search the web only if the row itself is not enough, and then to add a source's address.
        When it has ended, say how many rows succeeded and failed.
        Link to the workbook of results: [name](path).
    watch: {collection: $name, each: true}
    cron: "* * * * *"
    timezone: $timezone
    deliver: [{target: $notify}]
