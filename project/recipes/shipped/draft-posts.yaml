title: Draft posts
description: News on your blog becomes a Mastodon post with a picture. It waits, you correct it, and it is published.
next: >-
  You approve each post in two steps, first its picture and then its text.
  Do both on the same day, since Mastodon then deletes a picture that is in no post.
questions:
  - {name: feed, type: url, label: Your blog's feed}
  - {name: mastodon, type: service, label: Mastodon account, help: Its address ends in /api.}
  - {name: server, type: url, label: Mastodon server, help: "Such as https://mastodon.social"}
  - name: token
    type: secret
    label: Access token
    help: From Preferences, Development, with the scopes write:media and write:statuses.
  - {name: voice, type: paragraph, label: Voice, default: "Plain and friendly, with two hashtags at most.", more: true}
  - {name: at, type: time, label: Time of day, default: "06:00", more: true}
services:
  - name: $mastodon
    shared: true
    base_url: $server/api
    secrets: {Authorization: Bearer $token}
agents:
  - name: $name
    instructions: |
      You write posts of up to 450 characters. Say only what the entry says. The voice: $voice
    tools: [visual, "http__${mastodon}__submit", "http__${mastodon}__send"]
    limits: {steps: 20}
tasks:
  - name: $name
    kind: agent
    input:
      agent: $name
      prompt: |
        Make one post, with its link, about the most notable of the new entries below.
        If none is worth a post, call nothing_to_report. Otherwise:
        1. Have a simple picture drawn for it.
        2. Submit its PNG: POST /v2/media, with files {"file": PATH} and form {"description": ALT_TEXT}.
        3. Call await_proposals, and reply with the post's text and ![picture](PATH).
        4. Once you have the picture's id, send POST /v1/statuses {"status": TEXT, "media_ids": [ID]}.
        Both calls wait for my approval. If the picture fails or I refuse it, send the post without one.
    watch: {feed: $feed}
    cron: $at * * *
    timezone: $timezone
    deliver: [{target: $notify}]
