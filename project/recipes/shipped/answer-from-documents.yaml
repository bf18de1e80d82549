title: Answer from documents
description: Your team's files answer a question, with citations that open.
next: Add files, or a zip of them, to the collection. Then start a conversation with the agent.
questions:
  - {name: shared, type: boolean, label: Let every user ask it and read the files, default: false}
collections:
  - {name: $name, description: Documents to answer from., shared: $shared}
agents:
  - name: $name
    shared: $shared
    instructions: |
      Answer from your documents alone, and cite the place of each claim as a link:
      [name](</collections/$name/FILE#L12>) for a line, or #page=3 for a page.
      If they do not say, or they disagree, say so.
    tools: [search_files, read_file, list_files]
    collections: [$name]
