title: Morning brief
description: Each weekday, the day's meetings, their clashes, and the mail that needs an answer.
questions:
  - {name: calendar, type: service, label: Calendar}
  - name: calendar_url
    type: secret
    label: Calendar's address
    help: Its secret address in iCal format, from its settings. For CalDAV, give the login under More options.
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
  - {name: at, type: time, label: Time of day, default: "07:00", more: true}
  - {name: imap, label: IMAP server, help: "Such as imaps://imap.example.com", optional: true, more: true}
  - {name: smtp, label: SMTP server, help: "Such as smtps://smtp.example.com", optional: true, more: true}
  - {name: calendar_user, label: CalDAV user name, optional: true, more: true}
  - {name: calendar_password, type: secret, label: CalDAV password, optional: true, more: true}
  - {name: calendar_name, label: CalDAV calendar, help: If the account has several., optional: true, more: true}
services:
  - name: $calendar
    kind: calendar
    base_url: $calendar_url
    username: $calendar_user
    calendar: $calendar_name
    secrets: {password: $calendar_password}
  - name: $mailbox
    kind: mail
    preset: $provider
    base_url: $imap
    smtp_url: $smtp
    address: $address
    secrets: {password: $password}
agents:
  - name: $name
    instructions: You write a brief that can be read in a minute.
    tools: ["calendar__${calendar}__events", "mail__${mailbox}__search", "mail__${mailbox}__read"]
    limits: {steps: 30}
tasks:
  - name: $name
    kind: agent
    input:
      agent: $name
      prompt: |
        Write my brief for today.
        List today's events, and search my mail, with a limit of 50, for: is:unanswered newer_than:3d
        Read a mail only if its first lines do not show whether it needs an answer.
        Give the meetings in order, any clash, and then who awaits an answer, about what and by when.
      expect:
        - {tool: "calendar__${calendar}__events", at_least: 1}
        - {tool: "mail__${mailbox}__search", at_least: 1}
    cron: $at * * mon-fri
    timezone: $timezone
    retries: 2
    deliver: [{target: $notify}]
