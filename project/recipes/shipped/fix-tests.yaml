title: Fix the tests
description: After new commits, it runs the tests at night. A fix waits as a diff, and approval opens the pull request.
questions:
  - {name: repository, type: service, label: Repository}
  - {name: url, type: url, label: Repository's address, help: "Such as https://github.com/OWNER/REPO.git"}
  - {name: token, type: secret, label: Access token, help: It must be able to push and to open pull requests.}
  - name: how
    label: How to install and test
    default: as the repository's own files say
    more: true
  - name: forge
    type: choice
    label: Whose API opens pull requests
    help: auto knows github.com, gitlab.com, gitea.com and codeberg.org.
    choices: [auto, github, gitlab, gitea, none]
    default: auto
    more: true
  - {name: at, type: time, label: Time of day, default: "03:00", more: true}
services:
  - name: $repository
    kind: git
    base_url: $url
    forge: $forge
    secrets: {token: $token}
    timeout: 300
agents:
  - name: $name
    instructions: You fix the cause of a failing test, with the smallest change. Never weaken, skip or delete a test.
    tools:
      - git__${repository}__checkout
      - git__${repository}__push
      - run_command
      - read_command_output
      - read_file
      - edit_file
      - write_file
    sandbox_registries: true
tasks:
  - name: $name
    kind: agent
    input:
      agent: $name
      prompt: |
        The commits below are new. Check out the default branch, and install and test it: $how
        If the tests pass, call nothing_to_report. Do so too if a fix for this failure is waiting,
        for my approval or on a fix/ branch that is not merged yet (see git branch -r).
        Otherwise fix it, run the tests again, and push to a new branch under fix/. The push waits for my approval.
        Say what was wrong, what you changed, and what still fails.
    watch: {service: $repository}
    cron: $at * * *
    timezone: $timezone
    deliver: [{target: $notify}]
