title: Mail triage
description: New mail is flagged or archived, and replies wait as letters that you can correct.
next: The first check takes the newest 20 mails in your inbox. Replies appear under Waiting for you.
questions:
  - {name: mailbox, type: service, label: Mailbox}
  - name: provider
    type: choice
    label: Mail provider
    choices: [Gmail, Fastmail, iCloud, Another]
    help: For another, give its servers under More options. For Outlook, first add the mailbox under Services.
  - {name: address, type: email, label: Mail address}
  - name: password
    type: secret
    label: Password
    help: Gmail, Fastmail and iCloud take an app password, which you make in their security settings.
  - {name: imap, label: IMAP server, help: "Such as imaps://imap.example.com", optional: true, more: true}
  - {name: smtp, label: SMTP server, help: "Such as smtps://smtp.example.com", optional: true, more: true}
  - name: folders
    type: list
    label: Folders for mail that needs nothing
    help: One on each line. All but archive must exist.
    default: [archive]
    more: true
  - name: style
    type: paragraph
    label: How you write
    default: Briefly and warmly, in the sender's language.
    more: true
services:
  - name: $mailbox
    kind: mail
    preset: $provider
    base_url: $imap
    smtp_url: $smtp
    address: $address
    secrets: {password: $password}
agents:
  - name: $name
    instructions: |
      You sort my mail, and write replies in my name. How I write: $style
      Promise nothing, and invent no fact. Write [?] where only I can know.
      Sign with the name that the mail gives me, or else with none.
    tools: [read_file, "mail__${mailbox}__flag", "mail__${mailbox}__move", "mail__${mailbox}__reply"]
    grants:
      - tool: mail__${mailbox}__flag
        at_most: 1
        arguments:
          properties: {id: {}, flagged: {const: true}}
          additionalProperties: false
      - tool: mail__${mailbox}__move
        at_most: 1
        arguments:
          properties: {id: {}, folder: {enum: $folders}}
          additionalProperties: false
    limits: {steps: 10}
tasks:
  - name: $name
    kind: agent
    input:
      agent: $name
      prompt: |
        Deal with the one new mail below.
        - If a person awaits my answer, and it is not marked as answered, write the reply. It waits for my approval.
        - If I must do something else about it, or you have no tool to reply with, flag it.
        - If it is a newsletter, an advertisement or a routine notice, move it to the best of: $folders.
        - Otherwise, or if in doubt, leave it and call nothing_to_report.
        End with one line: who wrote, about what, and what you did.
    watch: {service: $mailbox, each: true}
    cron: "*/10 * * * *"
    timezone: $timezone
    retries: 1
    deliver: [{target: $notify, "on": error}]
