title: Qualify leads
description: A form's post becomes a ticket in your help desk, and then a comment that rates it. You approve both.
next: "Have your site's server POST each form to the webhook's address, with the header Authorization: Bearer SECRET."
questions:
  - {name: desk, type: service, label: Help desk}
  - {name: url, type: url, label: API's address, help: "Such as https://desk.example.com/api/v2"}
  - {name: token_url, type: url, label: OAuth token URL}
  - {name: client_id, label: Client ID}
  - {name: client_secret, type: secret, label: Client secret}
  - name: calls
    type: paragraph
    label: How its API takes a ticket and a comment
    default: |
      POST /tickets {"subject": TEXT, "description": TEXT, "email": ADDRESS}
      POST /tickets/ID/comments {"body": TEXT}
  - name: criteria
    type: paragraph
    label: What makes a good lead
    default: A clear need, a budget and a date.
    more: true
  - {name: scopes, label: OAuth scopes, optional: true, more: true}
services:
  - name: $desk
    shared: true
    base_url: $url
    oauth:
      token_url: $token_url
      client_id: $client_id
      client_secret: $client_secret
      scopes: $scopes
agents:
  - name: $name
    instructions: |
      You qualify leads. A good one has: $criteria
      The help desk's API:
      $calls
    tools: ["http__${desk}__send"]
    limits: {steps: 10}
tasks:
  - name: $name
    kind: agent
    input:
      agent: $name
      prompt: |
        Someone has filled in the form below. If it is spam, call nothing_to_report.
        Otherwise open a ticket for it, and call await_proposals. Once you have the ticket's id,
        comment on it: hot, warm or cold, why, and what to ask next. Reply in one line.
    webhook: {signature: header}
    timezone: $timezone
    deliver: [{target: $notify}]
