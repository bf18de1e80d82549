openapi: 3.1.0
info:
  title: Nightcrew
  version: '1'
  description: Runs AI agents in the background. `nightcrew token NAME` makes a token.
paths:
  /api/v1/agents/:
    get:
      operationId: agents_list
      summary: List agents
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - agents
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedAgentList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: agents_create
      summary: Make one agent
      parameters:
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - agents
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AgentRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/agents/{name}/:
    get:
      operationId: agents_retrieve
      summary: Get one agent
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - agents
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: agents_partial_update
      summary: Change one agent
      parameters:
      - in: header
        name: If-Match
        schema:
          type: string
        description: The ETag that you last read.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - agents
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedAgentRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: If-Match names a revision that is no longer the present one.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: agents_destroy
      summary: Delete one agent
      parameters:
      - in: header
        name: If-Match
        schema:
          type: string
        description: The ETag that you last read.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - agents
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: If-Match names a revision that is no longer the present one.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/agents/{name}/revisions/:
    get:
      operationId: agents_revisions_list
      summary: List its revisions, newest first
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - agents
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedRevisionList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/agents/{name}/revisions/{revision}/restore/:
    post:
      operationId: agents_revisions_restore_create
      description: That is a change like any other, and a new revision.
      summary: Make an earlier revision the present one
      parameters:
      - in: header
        name: If-Match
        schema:
          type: string
        description: The ETag that you last read.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      - in: path
        name: revision
        schema:
          type: integer
        required: true
      tags:
      - agents
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: If-Match names a revision that is no longer the present one.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/agents/{name}/suggested-grants/:
    get:
      operationId: agents_suggested_grants_list
      summary: List the grants that your answers suggest, the most useful first
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - agents
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedSuggestedGrantList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/agents/{name}/unavailable-tools/:
    get:
      operationId: agents_unavailable_tools_list
      summary: List the tools that the agent names, but that its runs would not be
        given
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - agents
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedUnavailableToolList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/audit/:
    get:
      operationId: audit_list
      description: Every tool call, refused ones too.
      summary: List tool calls
      parameters:
      - in: query
        name: agent
        schema:
          type: string
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - in: query
        name: effect
        schema:
          type: string
          enum:
          - destructive
          - local
          - mutate
          - read
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: principal
        schema:
          type: string
      - in: query
        name: run
        schema:
          type: string
          format: uuid
      - in: query
        name: tool
        schema:
          type: string
        description: A name, SERVER/TOOL or SERVER/*.
      tags:
      - audit
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedCallList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/channels/:
    get:
      operationId: channels_list
      description: Operators manage channels. Anyone who may use one can pair with
        it.
      summary: List channels
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - channels
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedChannelList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: channels_create
      description: Operators manage channels. Anyone who may use one can pair with
        it.
      summary: Make one channel
      tags:
      - channels
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ChannelRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Channel'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/channels/{name}/:
    get:
      operationId: channels_retrieve
      description: Operators manage channels. Anyone who may use one can pair with
        it.
      summary: Get one channel
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - channels
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Channel'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: channels_partial_update
      description: Operators manage channels. Anyone who may use one can pair with
        it.
      summary: Change one channel
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - channels
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedChannelRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Channel'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: channels_destroy
      description: Operators manage channels. Anyone who may use one can pair with
        it.
      summary: Delete one channel
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - channels
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/channels/{name}/pairings/:
    get:
      operationId: channels_pairings_list
      description: Operators manage channels. Anyone who may use one can pair with
        it.
      summary: List your accounts that are paired with it
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: order
        schema:
          type: string
          enum:
          - newest
          - oldest
          default: oldest
      tags:
      - channels
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedPairingList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: channels_pairings_create
      description: It lasts 15 minutes.
      summary: Get a code that pairs one account as you
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - channels
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Code'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/channels/{name}/pairings/{id}/:
    delete:
      operationId: channels_pairings_destroy
      description: Its conversations stay.
      summary: Make a paired account a stranger again
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        required: true
      - in: path
        name: name
        schema:
          type: string
        required: true
      tags:
      - channels
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/collections/:
    get:
      operationId: collections_list
      summary: List collections
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - collections
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedCollectionList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: collections_create
      summary: Make one collection
      parameters:
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - collections
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CollectionRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Collection'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/collections/{name}/:
    get:
      operationId: collections_retrieve
      summary: Get one collection
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - collections
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Collection'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: collections_partial_update
      summary: Change one collection
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - collections
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedCollectionRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Collection'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: collections_destroy
      summary: Delete one collection
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - collections
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/collections/{name}/files/:
    get:
      operationId: collections_files_list
      summary: List the files of its workspace
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - collections
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedFileList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/collections/{name}/files/{path}:
    get:
      operationId: collections_files_retrieve
      summary: Get a file's bytes
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      - in: path
        name: path
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - collections
      security:
      - token: []
      - signature: []
      responses:
        '200':
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
            '*/*':
              schema:
                type: string
                format: binary
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    put:
      operationId: collections_files_update
      summary: Write a file, whose bytes are the body
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      - in: path
        name: path
        schema:
          type: string
          pattern: ^.+$
        required: true
      - in: query
        name: trusted
        schema:
          type: boolean
          default: false
        description: No stranger wrote it, so it exposes nothing.
      tags:
      - collections
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
      security:
      - token: []
      responses:
        '200':
          description: No response body
        '201':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: collections_files_destroy
      summary: Delete a file or a folder
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      - in: path
        name: path
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - collections
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/collections/{name}/index/:
    get:
      operationId: collections_index_retrieve
      summary: Say how much of it is indexed, and which files could not be read
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - collections
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CollectionIndex'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: collections_index_create
      summary: Index what is pending, and read again the files that had a problem
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - collections
      security:
      - token: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CollectionIndex'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/collections/{name}/search/:
    get:
      operationId: collections_search_retrieve
      summary: Find passages, as an agent's search does
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
          minLength: 1
      - in: query
        name: query
        schema:
          type: string
          minLength: 1
          maxLength: 1000
        description: Words. "Quotes" ask for an exact phrase.
        required: true
      tags:
      - collections
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Passages'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/collections/{name}/zip/:
    post:
      operationId: collections_zip_create
      summary: Add the files in a zip, whose bytes are the body
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      - in: query
        name: trusted
        schema:
          type: boolean
          default: false
        description: No stranger wrote it, so it exposes nothing.
      tags:
      - collections
      requestBody:
        content:
          application/zip:
            schema:
              type: string
              format: binary
          application/octet-stream:
            schema:
              type: string
              format: binary
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Unpacked'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/connections/:
    get:
      operationId: connections_list
      summary: List connections
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - connections
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedConnectionList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: connections_create
      summary: Make one connection
      tags:
      - connections
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ConnectionRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Connection'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/connections/{name}/:
    get:
      operationId: connections_retrieve
      summary: Get one connection
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - connections
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Connection'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: connections_partial_update
      summary: Change one connection
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - connections
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedConnectionRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Connection'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: connections_destroy
      summary: Delete one connection
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - connections
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/conversations/:
    get:
      operationId: conversations_list
      summary: List conversations
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: order
        schema:
          type: string
          enum:
          - created_at
          - last_message_at
        description: |+
          The newest comes first. By default that goes by created_at.

      - in: query
        name: owner
        schema:
          type: string
        description: Only this user's.
      - in: query
        name: since
        schema:
          type: string
        description: 'Made then or later: a date such as 2030-01-31, or a time such
          as 2030-01-31T08:00:00Z.'
      - in: query
        name: subject
        schema:
          type: string
        description: Only this subject's.
      - in: query
        name: unread
        schema:
          type: boolean
      - in: query
        name: until
        schema:
          type: string
        description: Made then or earlier. A date is a day in UTC.
      tags:
      - conversations
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedConversationList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: conversations_create
      summary: Make one conversation
      tags:
      - conversations
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ConversationRequest'
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Conversation'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/conversations/{id}/:
    get:
      operationId: conversations_retrieve
      summary: Get one conversation
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this conversation.
        required: true
      tags:
      - conversations
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Conversation'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: conversations_partial_update
      summary: Change one conversation
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this conversation.
        required: true
      tags:
      - conversations
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedConversationRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Conversation'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: conversations_destroy
      description: With `erase`, its runs go too, which hold what was asked.
      summary: Delete a conversation
      parameters:
      - in: query
        name: erase
        schema:
          type: boolean
          default: false
        description: Delete its runs too. Their cost stays counted.
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this conversation.
        required: true
      tags:
      - conversations
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/conversations/{id}/events/:
    get:
      operationId: conversations_events_list
      summary: List the events of a conversation's turns and jobs, or stream them
      parameters:
      - in: header
        name: Last-Event-ID
        schema:
          type: integer
        description: The same, and it wins.
      - in: query
        name: after
        schema:
          type: integer
        description: Only the events after the one with this id.
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this conversation.
        required: true
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: order
        schema:
          type: string
          enum:
          - newest
          - oldest
          default: oldest
      tags:
      - conversations
      security:
      - token: []
      - signature: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedEventList'
            text/event-stream:
              schema:
                type: string
                description: Server-sent events. One with an id has an Event as its
                  data, and a `delta` has {run, step, text}.
          description: ''
        '204':
          description: 'For a signed URL''s stream: it is over, and nothing is left.'
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/conversations/{id}/files/:
    get:
      operationId: conversations_files_list
      summary: List the files of its workspace
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - conversations
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedFileList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/conversations/{id}/files/{path}:
    get:
      operationId: conversations_files_retrieve
      summary: Get a file's bytes
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: path
        name: path
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - conversations
      security:
      - token: []
      - signature: []
      responses:
        '200':
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
            '*/*':
              schema:
                type: string
                format: binary
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    put:
      operationId: conversations_files_update
      summary: Write a file, whose bytes are the body
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: path
        name: path
        schema:
          type: string
          pattern: ^.+$
        required: true
      - in: query
        name: trusted
        schema:
          type: boolean
          default: false
        description: No stranger wrote it, so it exposes nothing.
      tags:
      - conversations
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
      security:
      - token: []
      responses:
        '200':
          description: No response body
        '201':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: conversations_files_destroy
      summary: Delete a file or a folder
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: path
        name: path
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - conversations
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/conversations/{id}/fork/:
    post:
      operationId: conversations_fork_create
      summary: Make a new conversation from this one, as far as a message
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this conversation.
        required: true
      tags:
      - conversations
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ForkRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Conversation'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/conversations/{id}/inbox/:
    get:
      operationId: conversations_inbox_list
      summary: List the messages that wait for their place in the transcript
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this conversation.
        required: true
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: order
        schema:
          type: string
          enum:
          - newest
          - oldest
          default: oldest
      tags:
      - conversations
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedMessageList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/conversations/{id}/messages/:
    get:
      operationId: conversations_messages_list
      summary: List a conversation's messages
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this conversation.
        required: true
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: order
        schema:
          type: string
          enum:
          - newest
          - oldest
          default: oldest
      tags:
      - conversations
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedMessageList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: conversations_messages_create
      description: The answer names the run that will read it.
      summary: Send a message
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this conversation.
        required: true
      tags:
      - conversations
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewMessageRequest'
      security:
      - token: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipt'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The Idempotency-Key was used for a different request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/home/:
    get:
      operationId: home_retrieve
      summary: Get what waits for you, what has gone wrong, and each task's latest
        result
      parameters:
      - in: query
        name: cursor
        schema:
          type: integer
          maximum: 1000000000
          minimum: 0
          default: 0
        description: As `next` gives it.
      tags:
      - home
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Home'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/hooks/{address}/:
    post:
      operationId: hooks_create
      description: A payload that it does not want gets a 200.
      summary: Start a task from a signed webhook
      parameters:
      - in: path
        name: address
        schema:
          type: string
          format: uuid
        required: true
      tags:
      - hooks
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: {}
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HookAnswer'
          description: ''
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HookAnswer'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/mcp-grants/:
    get:
      operationId: mcp_grants_list
      description: Anyone who may use an MCP server that takes OAuth connects their
        own account to it.
      summary: List what you can connect to
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - mcp-grants
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedMcpGrantList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/mcp-grants/{name}/:
    get:
      operationId: mcp_grants_retrieve
      description: Anyone who may use an MCP server that takes OAuth connects their
        own account to it.
      summary: See whether you are connected
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - mcp-grants
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/McpGrant'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: mcp_grants_destroy
      description: The tokens are deleted and, where the server allows it, revoked.
      summary: Disconnect
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - mcp-grants
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/mcp-grants/{name}/callback/:
    post:
      operationId: mcp_grants_callback_create
      description: Only the token that has started it can.
      summary: Finish connecting
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - mcp-grants
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CallbackRequest'
        required: true
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/McpGrant'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/mcp-grants/{name}/connect/:
    post:
      operationId: mcp_grants_connect_create
      description: Anyone who may use an MCP server that takes OAuth connects their
        own account to it.
      summary: Start connecting
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - mcp-grants
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Consent'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/mcp-servers/:
    get:
      operationId: mcp_servers_list
      summary: List MCP servers
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - mcp-servers
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedMcpServerList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: mcp_servers_create
      summary: Make one MCP server
      tags:
      - mcp-servers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/McpServerRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/McpServer'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/mcp-servers/{name}/:
    get:
      operationId: mcp_servers_retrieve
      summary: Get one MCP server
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - mcp-servers
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/McpServer'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: mcp_servers_partial_update
      summary: Change one MCP server
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - mcp-servers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedMcpServerRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/McpServer'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: mcp_servers_destroy
      summary: Delete one MCP server
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - mcp-servers
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/mcp-servers/{name}/test/:
    post:
      operationId: mcp_servers_test_create
      description: It connects and lists the tools, and calls none.
      summary: Test a server
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - mcp-servers
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Trial'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/mcp-servers/{name}/tools/:
    get:
      operationId: mcp_servers_tools_list
      summary: List the tools that the server had when a test or an agent last asked
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - mcp-servers
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedMcpToolList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/me/:
    get:
      operationId: me_retrieve
      summary: Get the token's user
      tags:
      - me
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/User'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: me_partial_update
      summary: Set your time zone
      tags:
      - me
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedMeRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/User'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/memories/:
    get:
      operationId: memories_list
      summary: List memories
      parameters:
      - in: query
        name: agent
        schema:
          type: string
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      - in: query
        name: subject
        schema:
          type: string
      tags:
      - memories
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedMemoryList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: memories_create
      summary: Make one memory
      parameters:
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - memories
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/MemoryRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Memory'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/memories/{id}/:
    get:
      operationId: memories_retrieve
      summary: Get one memory
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this memory.
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - memories
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Memory'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: memories_partial_update
      summary: Change one memory
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this memory.
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - memories
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedMemoryRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Memory'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: memories_destroy
      summary: Delete one memory
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this memory.
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - memories
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/metrics/:
    get:
      operationId: metrics_retrieve
      summary: Get the installation's metrics, in Prometheus's format
      tags:
      - metrics
      security:
      - token: []
      responses:
        '200':
          content:
            text/plain:
              schema:
                type: string
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/notification-targets/:
    get:
      operationId: notification_targets_list
      summary: List notification targets
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - notification-targets
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedNotificationTargetList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: notification_targets_create
      summary: Make one notification target
      tags:
      - notification-targets
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NotificationTargetRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NotificationTarget'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/notification-targets/{name}/:
    get:
      operationId: notification_targets_retrieve
      summary: Get one notification target
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - notification-targets
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NotificationTarget'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: notification_targets_partial_update
      summary: Change one notification target
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - notification-targets
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedNotificationTargetRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NotificationTarget'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: notification_targets_destroy
      summary: Delete one notification target
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - notification-targets
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/notification-targets/{name}/test/:
    post:
      operationId: notification_targets_test_create
      summary: Send a short message to a target
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - notification-targets
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Trial'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/questions/:
    get:
      operationId: questions_list
      summary: List questions
      parameters:
      - in: query
        name: conversation
        schema:
          type: string
          format: uuid
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - in: query
        name: kind
        schema:
          type: string
          enum:
          - approval
          - proposal
          - question
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: run
        schema:
          type: string
          format: uuid
      - in: query
        name: status
        schema:
          type: string
          enum:
          - answered
          - expired
          - open
      - in: query
        name: subject
        schema:
          type: string
      - in: query
        name: task
        schema:
          type: string
      tags:
      - questions
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedQuestionList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/questions/{id}/:
    get:
      operationId: questions_retrieve
      summary: Get one question
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this question.
        required: true
      tags:
      - questions
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Question'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/questions/{id}/answer/:
    post:
      operationId: questions_answer_create
      summary: Answer a question with `text`, or an approval or a proposal with `approve`
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this question.
        required: true
      tags:
      - questions
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AnswerRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Question'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/questions/{id}/preview/:
    post:
      operationId: questions_preview_create
      description: It changes nothing.
      summary: Show what a call would do with corrected arguments
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this question.
        required: true
      tags:
      - questions
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CorrectionRequest'
        required: true
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Corrected'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/questions/answer/:
    post:
      operationId: questions_answer_all
      description: They are carried out in the order proposed.
      summary: Approve or refuse several proposals, all or none
      tags:
      - questions
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AnswersRequest'
        required: true
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Answered'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/recipes/:
    get:
      operationId: recipes_retrieve
      description: Each has its questions.
      summary: List the shipped recipes
      tags:
      - recipes
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Recipes'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/recipes/install/:
    post:
      operationId: recipes_install_create
      description: It tests the connections, and then makes everything or nothing.
      summary: Install a recipe
      tags:
      - recipes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RecipeAnswersRequest'
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RecipeReport'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/recipes/preview/:
    post:
      operationId: recipes_preview_create
      description: It tests the connections, says what would be made, and stores nothing.
      summary: Try a recipe out
      tags:
      - recipes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RecipeAnswersRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RecipeReport'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/restore/:
    get:
      operationId: restore_retrieve
      summary: Get what has been held since a backup was restored
      tags:
      - restore
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Restore'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/restore/release/:
    post:
      operationId: restore_release_create
      summary: Release what has been held since a backup was restored
      tags:
      - restore
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReleaseRequest'
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/roles/:
    get:
      operationId: roles_list
      summary: List role models
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - roles
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedRoleList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/roles/{role}/:
    get:
      operationId: roles_retrieve
      summary: Get one role model
      parameters:
      - in: path
        name: role
        schema:
          enum:
          - default
          - demo
          - pdf
          - research
          - visual
          - summary
          - helper
          type: string
        required: true
      tags:
      - roles
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Role'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: roles_partial_update
      summary: Change one role model
      parameters:
      - in: path
        name: role
        schema:
          enum:
          - default
          - demo
          - pdf
          - research
          - visual
          - summary
          - helper
          type: string
        required: true
      tags:
      - roles
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedRoleRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Role'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/rules/:
    get:
      operationId: rules_list
      summary: List rules
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - rules
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedRuleList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: rules_create
      summary: Make one rule
      parameters:
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - rules
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RuleRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Rule'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/rules/{name}/:
    get:
      operationId: rules_retrieve
      summary: Get one rule
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - rules
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Rule'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: rules_partial_update
      summary: Change one rule
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - rules
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedRuleRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Rule'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: rules_destroy
      summary: Delete one rule
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - rules
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/:
    get:
      operationId: runs_list
      summary: List runs
      parameters:
      - in: query
        name: cause
        schema:
          type: string
          format: uuid
      - in: query
        name: conversation
        schema:
          type: string
          format: uuid
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - in: query
        name: kind
        schema:
          type: string
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: owner
        schema:
          type: string
        description: Only this user's.
      - in: query
        name: parent
        schema:
          type: string
          format: uuid
      - in: query
        name: since
        schema:
          type: string
        description: 'Made then or later: a date such as 2030-01-31, or a time such
          as 2030-01-31T08:00:00Z.'
      - in: query
        name: status
        schema:
          type: string
          enum:
          - aborted
          - failed
          - queued
          - running
          - skipped
          - succeeded
          - waiting
      - in: query
        name: subject
        schema:
          type: string
        description: Only this subject's.
      - in: query
        name: task
        schema:
          type: string
      - in: query
        name: until
        schema:
          type: string
        description: Made then or earlier. A date is a day in UTC.
      tags:
      - runs
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedRunList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: runs_create
      summary: Start a run
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      tags:
      - runs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewRunRequest'
        required: true
      security:
      - token: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The Idempotency-Key was used for a different request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/:
    get:
      operationId: runs_retrieve
      description: '`wait` holds the answer for so many seconds, or until the run
        has ended.'
      summary: Get a run
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      - in: query
        name: wait
        schema:
          type: number
          format: double
          maximum: 60
          minimum: 0
          default: 0.0
      tags:
      - runs
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: runs_destroy
      description: Its descendants and files go too, and its cost stays counted.
      summary: Delete a run that has ended
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      tags:
      - runs
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/abort/:
    post:
      operationId: runs_abort_create
      description: It may still be stopping when this answers.
      summary: Abort a run and its descendants
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      tags:
      - runs
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/context/:
    get:
      operationId: runs_context_retrieve
      summary: Get what a trigger, a webhook, a watch or a precheck gave a run
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      tags:
      - runs
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                type: object
                additionalProperties: {}
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/events/:
    get:
      operationId: runs_events_list
      summary: List a run's events, or stream them until it ends
      parameters:
      - in: header
        name: Last-Event-ID
        schema:
          type: integer
        description: The same, and it wins.
      - in: query
        name: after
        schema:
          type: integer
        description: Only the events after the one with this id.
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: order
        schema:
          type: string
          enum:
          - newest
          - oldest
          default: oldest
      tags:
      - runs
      security:
      - token: []
      - signature: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedEventList'
            text/event-stream:
              schema:
                type: string
                description: Server-sent events. One with an id has an Event as its
                  data, and a `delta` has {run, step, text}.
          description: ''
        '204':
          description: 'For a signed URL''s stream: it is over, and nothing is left.'
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/files/:
    get:
      operationId: runs_files_list
      summary: List the files of its workspace
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - runs
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedFileList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/files/{path}:
    get:
      operationId: runs_files_retrieve
      summary: Get a file's bytes
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: path
        name: path
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - runs
      security:
      - token: []
      - signature: []
      responses:
        '200':
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
            '*/*':
              schema:
                type: string
                format: binary
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    put:
      operationId: runs_files_update
      summary: Write a file, whose bytes are the body
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: path
        name: path
        schema:
          type: string
          pattern: ^.+$
        required: true
      - in: query
        name: trusted
        schema:
          type: boolean
          default: false
        description: No stranger wrote it, so it exposes nothing.
      tags:
      - runs
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
      security:
      - token: []
      responses:
        '200':
          description: No response body
        '201':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: runs_files_destroy
      summary: Delete a file or a folder
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: path
        name: path
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - runs
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/items/:
    get:
      operationId: runs_items_list
      summary: List a map's items in input order, with their outcomes so far
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: order
        schema:
          type: string
          enum:
          - newest
          - oldest
          default: oldest
      - in: query
        name: status
        schema:
          type: string
          enum:
          - aborted
          - failed
          - pending
          - started
          - succeeded
      tags:
      - runs
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedItemList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/log/:
    get:
      operationId: runs_log_retrieve
      summary: Get the output of a run's processes
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      tags:
      - runs
      security:
      - token: []
      - signature: []
      responses:
        '200':
          content:
            text/plain:
              schema:
                type: string
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/messages/:
    post:
      operationId: runs_messages_create
      summary: Send a follow-up to an agent or a sub-agent that is under way
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      tags:
      - runs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/FollowUpRequest'
        required: true
      security:
      - token: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The Idempotency-Key was used for a different request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/retry/:
    post:
      operationId: runs_retry_create
      summary: Start a new run with the same input
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      tags:
      - runs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RetryRequest'
      security:
      - token: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The Idempotency-Key was used for a different request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/signals/{name}/:
    post:
      operationId: runs_signals_create
      description: It is kept if the run is not waiting for it yet.
      summary: Send a signal, with the body as its payload
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      - in: path
        name: name
        schema:
          type: string
        required: true
      tags:
      - runs
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: {}
      security:
      - token: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/state/:
    get:
      operationId: runs_state_retrieve
      summary: Get the state of a run's task
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      tags:
      - runs
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                type: object
                additionalProperties: {}
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    put:
      operationId: runs_state_update
      summary: Set the state that a run's task will have if the run succeeds
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      tags:
      - runs
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: {}
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                type: object
                additionalProperties: {}
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/traffic/:
    get:
      operationId: runs_traffic_retrieve
      summary: Get what a run exchanged with its models, if that is recorded
      parameters:
      - in: path
        name: id
        schema:
          type: string
          format: uuid
        description: A UUID string identifying this run.
        required: true
      tags:
      - runs
      security:
      - token: []
      - signature: []
      responses:
        '200':
          content:
            text/plain:
              schema:
                type: string
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/schedules/preview/:
    get:
      operationId: schedules_preview_retrieve
      summary: List the next times of a cron expression
      parameters:
      - in: query
        name: after
        schema:
          type: string
          format: date-time
      - in: query
        name: count
        schema:
          type: integer
          maximum: 100
          minimum: 1
          default: 5
      - in: query
        name: cron
        schema:
          type: string
          minLength: 1
          maxLength: 500
        required: true
      - in: query
        name: timezone
        schema:
          type: string
          minLength: 1
          default: UTC
      tags:
      - schedules
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/secrets/:
    get:
      operationId: secrets_list
      summary: List secrets
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - secrets
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedSecretList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: secrets_create
      summary: Make one secret
      parameters:
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - secrets
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SecretRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Secret'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/secrets/{name}/:
    get:
      operationId: secrets_retrieve
      summary: Get one secret
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - secrets
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Secret'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: secrets_partial_update
      summary: Change one secret
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - secrets
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedSecretRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Secret'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: secrets_destroy
      summary: Delete one secret
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - secrets
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/service-accounts/:
    get:
      operationId: service_accounts_list
      summary: List service accounts
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - service-accounts
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedServiceAccountList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: service_accounts_create
      summary: Make one service account
      tags:
      - service-accounts
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ServiceAccountRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServiceAccount'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/service-accounts/{name}/:
    get:
      operationId: service_accounts_retrieve
      summary: Get one service account
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - service-accounts
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServiceAccount'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: service_accounts_partial_update
      summary: Change one service account
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - service-accounts
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedServiceAccountRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServiceAccount'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: service_accounts_destroy
      summary: Delete one service account
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - service-accounts
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/service-grants/:
    get:
      operationId: service_grants_list
      description: Anyone who may use a service whose `oauth` has an `authorize_url`
        connects their own account to it.
      summary: List what you can connect to
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - service-grants
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedServiceGrantList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/service-grants/{name}/:
    get:
      operationId: service_grants_retrieve
      description: Anyone who may use a service whose `oauth` has an `authorize_url`
        connects their own account to it.
      summary: See whether you are connected
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - service-grants
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServiceGrant'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: service_grants_destroy
      description: The tokens are deleted and, where the server allows it, revoked.
      summary: Disconnect
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - service-grants
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/service-grants/{name}/callback/:
    post:
      operationId: service_grants_callback_create
      description: Only the token that has started it can.
      summary: Finish connecting
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - service-grants
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CallbackRequest'
        required: true
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServiceGrant'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/service-grants/{name}/connect/:
    post:
      operationId: service_grants_connect_create
      description: Anyone who may use a service whose `oauth` has an `authorize_url`
        connects their own account to it.
      summary: Start connecting
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - service-grants
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Consent'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/service-kinds/:
    get:
      operationId: service_kinds_retrieve
      description: Each has its fields, its presets and its tools.
      summary: List the kinds of service
      tags:
      - service-kinds
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServiceKinds'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/services/:
    get:
      operationId: services_list
      description: A name means your own service or, if you have none of that name,
        the shared one.
      summary: List services
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - services
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedServiceList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: services_create
      description: A name means your own service or, if you have none of that name,
        the shared one.
      summary: Make one service
      parameters:
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - services
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ServiceRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Service'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/services/{name}/:
    get:
      operationId: services_retrieve
      description: A name means your own service or, if you have none of that name,
        the shared one.
      summary: Get one service
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - services
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Service'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: services_partial_update
      description: A name means your own service or, if you have none of that name,
        the shared one.
      summary: Change one service
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - services
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedServiceRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Service'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: services_destroy
      description: A name means your own service or, if you have none of that name,
        the shared one.
      summary: Delete one service
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - services
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/services/{name}/test/:
    post:
      operationId: services_test_create
      description: It connects and logs in, and changes nothing.
      summary: Test a service
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - services
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Trial'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/signed-urls/:
    post:
      operationId: signed_urls_create
      description: Your right to it is checked at each use.
      summary: Sign the address of a stream, a log or a file
      tags:
      - signed-urls
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewSignedUrlRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SignedUrl'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/skill-files/:
    post:
      operationId: skill_files_create
      summary: Make a skill from a SKILL.md or a zip of its folder, or replace the
        one of its name
      parameters:
      - in: query
        name: owner
        schema:
          type: string
          minLength: 1
      - in: query
        name: shared
        schema:
          type: boolean
          default: false
      tags:
      - skill-files
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
          text/markdown:
            schema:
              type: string
              format: binary
          application/zip:
            schema:
              type: string
              format: binary
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Skill'
          description: ''
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Skill'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/skills/:
    get:
      operationId: skills_list
      summary: List skills
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - skills
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedSkillList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: skills_create
      summary: Make one skill
      parameters:
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - skills
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SkillRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Skill'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/skills/{name}/:
    get:
      operationId: skills_retrieve
      summary: Get one skill
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - skills
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Skill'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: skills_partial_update
      summary: Change one skill
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - skills
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedSkillRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Skill'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: skills_destroy
      summary: Delete one skill
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - skills
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/subjects/{subject}/:
    get:
      operationId: subjects_retrieve
      summary: Get a subject's daily ceilings
      parameters:
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      - in: path
        name: subject
        schema:
          type: string
        required: true
      tags:
      - subjects
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Subject'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: subjects_partial_update
      description: Null goes back to those of every subject.
      summary: Set a subject's daily ceilings
      parameters:
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      - in: path
        name: subject
        schema:
          type: string
        required: true
      tags:
      - subjects
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedSubjectRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Subject'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: subjects_destroy
      description: This revokes its tokens, stops its work and deletes all that is
        stored of it.
      summary: Erase a subject
      parameters:
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      - in: path
        name: subject
        schema:
          type: string
        required: true
      tags:
      - subjects
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tasks/:
    get:
      operationId: tasks_list
      summary: List tasks
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tasks
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedTaskList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: tasks_create
      summary: Make one task
      parameters:
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tasks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TaskRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Task'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tasks/{name}/:
    get:
      operationId: tasks_retrieve
      summary: Get one task
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tasks
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Task'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: tasks_partial_update
      summary: Change one task
      parameters:
      - in: header
        name: If-Match
        schema:
          type: string
        description: The ETag that you last read.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tasks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedTaskRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Task'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: If-Match names a revision that is no longer the present one.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: tasks_destroy
      summary: Delete one task
      parameters:
      - in: header
        name: If-Match
        schema:
          type: string
        description: The ETag that you last read.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tasks
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: If-Match names a revision that is no longer the present one.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tasks/{name}/adopt/:
    post:
      operationId: tasks_adopt_create
      summary: Save a proved script, or a rehearsed change, as a new revision of the
        task
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tasks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AdoptRequest'
        required: true
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Task'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tasks/{name}/compile/:
    post:
      operationId: tasks_compile_create
      description: The task is not changed.
      summary: Have a script written from the task's past runs, and proved on them
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tasks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CompileRequest'
      security:
      - token: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The Idempotency-Key was used for a different request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tasks/{name}/files/:
    get:
      operationId: tasks_files_list
      summary: List the files of its workspace
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tasks
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedFileList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tasks/{name}/files/{path}:
    get:
      operationId: tasks_files_retrieve
      summary: Get a file's bytes
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      - in: path
        name: path
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - tasks
      security:
      - token: []
      - signature: []
      responses:
        '200':
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
            '*/*':
              schema:
                type: string
                format: binary
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    put:
      operationId: tasks_files_update
      summary: Write a file, whose bytes are the body
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      - in: path
        name: path
        schema:
          type: string
          pattern: ^.+$
        required: true
      - in: query
        name: trusted
        schema:
          type: boolean
          default: false
        description: No stranger wrote it, so it exposes nothing.
      tags:
      - tasks
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
      security:
      - token: []
      responses:
        '200':
          description: No response body
        '201':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: tasks_files_destroy
      summary: Delete a file or a folder
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      - in: path
        name: path
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - tasks
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tasks/{name}/items/:
    get:
      operationId: tasks_items_list
      summary: List what a task's watch has found, newest first
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      - in: query
        name: status
        schema:
          type: string
          enum:
          - done
          - postponed
          - set_aside
          - skipped
          - taken
          - waiting
      tags:
      - tasks
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedWatchItemList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tasks/{name}/items/dismiss/:
    post:
      operationId: tasks_items_dismiss_create
      summary: Give up items that were set aside
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tasks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RetryItemsRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RetriedItems'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tasks/{name}/items/retry/:
    post:
      operationId: tasks_items_retry_create
      summary: Try again items that were set aside
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tasks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RetryItemsRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RetriedItems'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tasks/{name}/rehearse/:
    post:
      operationId: tasks_rehearse_create
      description: Nothing is changed or delivered.
      summary: Rehearse a change on the task's last runs
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tasks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RehearseRequest'
      security:
      - token: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The Idempotency-Key was used for a different request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tasks/{name}/renew-secret/:
    post:
      operationId: tasks_renew_secret_create
      description: The old one stops at once.
      summary: Replace the signing secret of a task's webhook or of a destination
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tasks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RenewSecretRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SigningSecret'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tasks/{name}/revisions/:
    get:
      operationId: tasks_revisions_list
      summary: List its revisions, newest first
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tasks
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedRevisionList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tasks/{name}/revisions/{revision}/restore/:
    post:
      operationId: tasks_revisions_restore_create
      description: That is a change like any other, and a new revision.
      summary: Make an earlier revision the present one
      parameters:
      - in: header
        name: If-Match
        schema:
          type: string
        description: The ETag that you last read.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      - in: path
        name: revision
        schema:
          type: integer
        required: true
      tags:
      - tasks
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Task'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '412':
          description: If-Match names a revision that is no longer the present one.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tasks/{name}/run/:
    post:
      operationId: tasks_run_create
      summary: Run a task now
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tasks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RunNowRequest'
      security:
      - token: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          description: The Idempotency-Key was used for a different request.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tasks/{name}/savings/:
    get:
      operationId: tasks_savings_retrieve
      summary: Say whether the task is worth compiling, or what its script has saved
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tasks
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Savings'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tokens/:
    get:
      operationId: tokens_list
      description: Deleting a token revokes it, and every token that was made with
        it.
      summary: List tokens
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tokens
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedTokenList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: tokens_create
      description: Deleting a token revokes it, and every token that was made with
        it.
      summary: Make one token
      parameters:
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tokens
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TokenRequest'
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Token'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/tokens/{id}/:
    get:
      operationId: tokens_retrieve
      description: Deleting a token revokes it, and every token that was made with
        it.
      summary: Get one token
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this token.
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tokens
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Token'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: tokens_destroy
      description: Deleting a token revokes it, and every token that was made with
        it.
      summary: Delete one token
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this token.
        required: true
      - in: query
        name: owner
        schema:
          type: string
        description: A user that you may act as. By default, you.
      tags:
      - tokens
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/usage/:
    get:
      operationId: usage_list
      description: Days come newest first.
      summary: Add up what ended runs have used
      parameters:
      - in: query
        name: by
        schema:
          type: string
          minLength: 1
          default: day
        description: Any of day, task, model, principal and subject.
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: model
        schema:
          type: string
          minLength: 1
      - in: query
        name: principal
        schema:
          type: string
          minLength: 1
      - in: query
        name: since
        schema:
          type: string
          format: date
        description: The first day, in UTC.
      - in: query
        name: subject
        schema:
          type: string
      - in: query
        name: task
        schema:
          type: string
        description: Empty for work outside tasks.
      - in: query
        name: until
        schema:
          type: string
          format: date
        description: The last day.
      tags:
      - usage
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedTotalList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/users/:
    get:
      operationId: users_list
      description: A superuser manages users. Anyone else sees only themselves.
      summary: List users
      parameters:
      - name: cursor
        in: query
        schema:
          type: string
        description: As `next` gives it.
      - name: limit
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - users
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedUserList'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      operationId: users_create
      description: A superuser manages users. Anyone else sees only themselves.
      summary: Make one user
      tags:
      - users
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/UserRequest'
        required: true
      security:
      - token: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/User'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/users/{username}/:
    get:
      operationId: users_retrieve
      description: A superuser manages users. Anyone else sees only themselves.
      summary: Get one user
      parameters:
      - in: path
        name: username
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - users
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/User'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    patch:
      operationId: users_partial_update
      description: A superuser manages users. Anyone else sees only themselves.
      summary: Change one user
      parameters:
      - in: path
        name: username
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - users
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedUserRequest'
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/User'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      operationId: users_destroy
      description: With `erase`, their tasks, conversations, runs and agents go too.
      summary: Delete a user
      parameters:
      - in: query
        name: erase
        schema:
          type: boolean
          default: false
        description: Delete its runs too. Their cost stays counted.
      - in: path
        name: username
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      tags:
      - users
      security:
      - token: []
      responses:
        '204':
          description: No response body
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/watches/preview/:
    post:
      operationId: watches_preview_create
      summary: Look at a source now, and store nothing
      tags:
      - watches
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/WatchPreviewRequest'
        required: true
      security:
      - token: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WatchedItems'
          description: ''
        '400':
          description: Bad input.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '401':
          description: No valid token.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '403':
          description: A missing permission, or a scope that the token lacks.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '404':
          description: Not there, or not yours.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '409':
          description: Not possible at present.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          description: The body is too large.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '415':
          description: The body is not of a type that the route takes.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '429':
          description: Too many requests. Retry-After says how long to wait.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: The database is not answering, or the disk is full.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
components:
  schemas:
    AdoptRequest:
      type: object
      properties:
        run:
          type: string
          format: uuid
          description: A compilation or a rehearsal of this task, that has succeeded.
      required:
      - run
    Agent:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          pattern: ^\w[\w.-]*$
          maxLength: 100
        owner:
          type:
          - string
          - 'null'
          readOnly: true
        shared:
          type: boolean
        instructions:
          type: string
        tools:
          type:
          - array
          - 'null'
          items:
            type: string
            maxLength: 300
        auto_approve:
          type: array
          items:
            type: string
            maxLength: 300
        grants:
          items:
            $ref: '#/components/schemas/Grant'
          type: array
          description: 'Changes it may make unasked: [{"tool": "NAME", "at_most":
            5, "arguments": JSON Schema}]'
        hosts:
          type: array
          items:
            type: string
        grants_in_words:
          type: array
          items:
            type: string
          readOnly: true
        sandbox_network:
          type: boolean
          description: Its commands can reach the web, if whoever it runs as is permitted
            that.
        sandbox_registries:
          type: boolean
          title: Install packages
          description: Its commands can download from the usual registries of Python,
            JavaScript, Rust and Ruby, and cannot upload there. It needs the same
            permission.
        limits:
          additionalProperties: false
          properties:
            steps:
              default: 50
              description: Model replies in one run.
              maximum: 10000
              minimum: 1
              title: Steps
              type: integer
            tokens:
              anyOf:
              - maximum: 1000000000000000
                minimum: 1
                type: integer
              - type: 'null'
              default: 5000000
              description: In and out.
              title: Tokens
            cost:
              anyOf:
              - exclusiveMinimum: 0
                maximum: 1000000
                type: number
              - type: 'null'
              default: null
              description: US dollars.
              title: Cost
            seconds:
              anyOf:
              - exclusiveMinimum: 0
                maximum: 1000000000
                type: number
              - type: 'null'
              default: null
              description: In model calls and tools.
              title: Seconds
            model_call_seconds:
              default: 3600
              description: One reply.
              exclusiveMinimum: 0
              maximum: 86400
              title: Model Call Seconds
              type: number
            model_silence_seconds:
              default: 300
              description: With nothing from the model's server.
              exclusiveMinimum: 0
              maximum: 86400
              title: Model Silence Seconds
              type: number
            outage_seconds:
              default: 1800
              description: An unattended run's wait for its provider.
              maximum: 86400
              minimum: 0
              title: Outage Seconds
              type: number
          title: Limits
          type: object
        context_tokens:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1000
          format: int64
          description: The most that a request may hold. Empty means the model's context,
            up to 200,000.
        toon:
          type: boolean
          description: Send tables as TOON, which is shorter than JSON.
        collections:
          type: array
          items:
            type: string
            maxLength: 300
        model:
          type:
          - string
          - 'null'
          maxLength: 200
        fallback:
          type:
          - string
          - 'null'
          maxLength: 200
        effort:
          enum:
          - none
          - low
          - medium
          - high
          - xhigh
          - max
          - ''
          type: string
          description: How much it reasons.
        temperature:
          type:
          - number
          - 'null'
          format: double
          maximum: 2
          minimum: 0
        max_output_tokens:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1
          format: int64
        revision:
          type: integer
          readOnly: true
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - created_at
      - grants_in_words
      - name
      - owner
      - revision
    AgentRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        shared:
          type: boolean
        instructions:
          type: string
        tools:
          type:
          - array
          - 'null'
          items:
            type: string
            minLength: 1
            maxLength: 300
        auto_approve:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 300
        grants:
          items:
            $ref: '#/components/schemas/Grant'
          type: array
          description: 'Changes it may make unasked: [{"tool": "NAME", "at_most":
            5, "arguments": JSON Schema}]'
        hosts:
          type: array
          items:
            type: string
            minLength: 1
        sandbox_network:
          type: boolean
          description: Its commands can reach the web, if whoever it runs as is permitted
            that.
        sandbox_registries:
          type: boolean
          title: Install packages
          description: Its commands can download from the usual registries of Python,
            JavaScript, Rust and Ruby, and cannot upload there. It needs the same
            permission.
        limits:
          additionalProperties: false
          properties:
            steps:
              default: 50
              description: Model replies in one run.
              maximum: 10000
              minimum: 1
              title: Steps
              type: integer
            tokens:
              anyOf:
              - maximum: 1000000000000000
                minimum: 1
                type: integer
              - type: 'null'
              default: 5000000
              description: In and out.
              title: Tokens
            cost:
              anyOf:
              - exclusiveMinimum: 0
                maximum: 1000000
                type: number
              - type: 'null'
              default: null
              description: US dollars.
              title: Cost
            seconds:
              anyOf:
              - exclusiveMinimum: 0
                maximum: 1000000000
                type: number
              - type: 'null'
              default: null
              description: In model calls and tools.
              title: Seconds
            model_call_seconds:
              default: 3600
              description: One reply.
              exclusiveMinimum: 0
              maximum: 86400
              title: Model Call Seconds
              type: number
            model_silence_seconds:
              default: 300
              description: With nothing from the model's server.
              exclusiveMinimum: 0
              maximum: 86400
              title: Model Silence Seconds
              type: number
            outage_seconds:
              default: 1800
              description: An unattended run's wait for its provider.
              maximum: 86400
              minimum: 0
              title: Outage Seconds
              type: number
          title: Limits
          type: object
        context_tokens:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1000
          format: int64
          description: The most that a request may hold. Empty means the model's context,
            up to 200,000.
        toon:
          type: boolean
          description: Send tables as TOON, which is shorter than JSON.
        collections:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 300
        model:
          type:
          - string
          - 'null'
          maxLength: 200
        fallback:
          type:
          - string
          - 'null'
          maxLength: 200
        effort:
          enum:
          - none
          - low
          - medium
          - high
          - xhigh
          - max
          - ''
          type: string
          description: How much it reasons.
        temperature:
          type:
          - number
          - 'null'
          format: double
          maximum: 2
          minimum: 0
        max_output_tokens:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1
          format: int64
      required:
      - name
    AnswerRequest:
      type: object
      properties:
        text:
          type: string
          minLength: 1
          default: ''
          maxLength: 20000
        approve:
          type: boolean
        arguments:
          type: object
          additionalProperties: {}
          description: All of them, in place of the model's.
        digest:
          type: string
          minLength: 1
          description: From their preview.
          maxLength: 64
    Answered:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Question'
      required:
      - results
    AnsweredCall:
      properties:
        id:
          title: Id
          type: string
        tool:
          title: Tool
          type: string
        ok:
          title: Ok
          type: boolean
      required:
      - id
      - tool
      - ok
      title: AnsweredCall
      type: object
    AnswersRequest:
      type: object
      properties:
        ids:
          type: array
          items:
            type: string
            format: uuid
          maxItems: 500
          minItems: 1
        approve:
          type: boolean
        text:
          type: string
          default: ''
          description: Why not.
          maxLength: 20000
      required:
      - approve
      - ids
    Call:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        at:
          type: string
          format: date-time
        run:
          type: string
          format: uuid
        principal:
          type: string
        agent:
          type:
          - string
          - 'null'
        tool:
          type: string
        effect:
          enum:
          - read
          - local
          - mutate
          - destructive
          - null
          type:
          - string
          - 'null'
        arguments:
          oneOf:
          - {}
          - type: 'null'
        outcome:
          type: string
        error:
          type:
          - string
          - 'null'
        approved_by:
          type:
          - string
          - 'null'
        correction:
          type:
          - object
          - 'null'
          additionalProperties: {}
          description: A person's arguments, in place of the model's.
      required:
      - agent
      - approved_by
      - arguments
      - correction
      - effect
      - error
      - id
      - outcome
      - principal
      - run
      - tool
    CallbackRequest:
      type: object
      properties:
        url:
          type: string
          minLength: 1
          description: Where the browser was sent after consent.
          maxLength: 10000
      required:
      - url
    Channel:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          pattern: ^\w[\w.-]*$
          maxLength: 100
        kind:
          type: string
          maxLength: 50
        agent:
          type: string
        base_url:
          type: string
          description: In place of the service's own address.
          maxLength: 500
        enabled:
          type: boolean
        everyone:
          type: boolean
          description: Every user may pair with it.
        users:
          type: array
          items:
            type: string
            description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
              only.
        bot:
          type: string
          readOnly: true
          description: Its name on the service, once it has connected.
        problem:
          type: string
          readOnly: true
          description: Why it is not listening. Empty if it is.
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - agent
      - bot
      - created_at
      - kind
      - name
      - problem
    ChannelRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        kind:
          type: string
          minLength: 1
          maxLength: 50
        agent:
          type: string
          minLength: 1
        secrets:
          additionalProperties:
            type: string
          type: object
          writeOnly: true
          description: token and, for Slack, app_token.
        base_url:
          type: string
          description: In place of the service's own address.
          maxLength: 500
        enabled:
          type: boolean
        everyone:
          type: boolean
          description: Every user may pair with it.
        users:
          type: array
          items:
            type: string
            minLength: 1
            description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
              only.
      required:
      - agent
      - kind
      - name
      - secrets
    Code:
      type: object
      properties:
        code:
          type: string
          description: Send `/pair CODE` to the bot, in private.
        expires_at:
          type: string
          format: date-time
      required:
      - code
      - expires_at
    Collection:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          pattern: ^\w[\w.-]*$
          maxLength: 100
        owner:
          type:
          - string
          - 'null'
          readOnly: true
        shared:
          type: boolean
        description:
          type: string
          description: What it holds, for people.
          maxLength: 500
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - created_at
      - name
      - owner
    CollectionIndex:
      type: object
      properties:
        files:
          type: integer
        pending:
          type: integer
          description: Those that are not indexed yet.
        problems:
          type: array
          items:
            $ref: '#/components/schemas/UnreadFile'
          description: The first 1,000 not read whole.
        run:
          type:
          - string
          - 'null'
          format: uuid
          description: The latest run that indexes it.
      required:
      - files
      - pending
      - problems
      - run
    CollectionRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        shared:
          type: boolean
        description:
          type: string
          description: What it holds, for people.
          maxLength: 500
      required:
      - name
    CompileRequest:
      type: object
      properties:
        last:
          type: integer
          maximum: 20
          minimum: 3
          default: 9
          description: On how many runs to prove it.
    Connection:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          pattern: ^\w[\w.-]*$
          maxLength: 100
        protocol:
          enum:
          - chat_completions
          - responses
          - anthropic
          - ''
          type: string
          description: Empty means Responses at OpenAI, and Chat Completions elsewhere.
        base_url:
          type: string
          description: Empty means the environment's, for openai and anthropic, or
            else the protocol's maker.
          maxLength: 500
        url:
          type: string
          readOnly: true
          description: The address in use.
        has_key:
          type: boolean
          readOnly: true
        has_headers:
          type: boolean
          readOnly: true
        default_model:
          type: string
          maxLength: 200
        transcription_model:
          type: string
          description: For voice messages. OpenAI, Groq and Mistral have a default,
            for their own agents.
          maxLength: 200
        allowed_models:
          items:
            type: string
          type: array
          description: An empty list allows any.
        prices:
          additionalProperties:
            $ref: '#/components/schemas/Price'
          type: object
          description: 'US dollars a million tokens: {"MODEL": {"input": 1, "output":
            4}}'
        max_calls:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1
          format: int64
          description: In flight at once, from all workers together.
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - created_at
      - has_headers
      - has_key
      - name
      - url
    ConnectionRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        protocol:
          enum:
          - chat_completions
          - responses
          - anthropic
          - ''
          type: string
          description: Empty means Responses at OpenAI, and Chat Completions elsewhere.
        base_url:
          type: string
          description: Empty means the environment's, for openai and anthropic, or
            else the protocol's maker.
          maxLength: 500
        api_key:
          type: string
          writeOnly: true
        headers:
          writeOnly: true
          description: Sent with every request. They are kept as the key is.
        default_model:
          type: string
          maxLength: 200
        transcription_model:
          type: string
          description: For voice messages. OpenAI, Groq and Mistral have a default,
            for their own agents.
          maxLength: 200
        allowed_models:
          items:
            type: string
          type: array
          description: An empty list allows any.
        prices:
          additionalProperties:
            $ref: '#/components/schemas/Price'
          type: object
          description: 'US dollars a million tokens: {"MODEL": {"input": 1, "output":
            4}}'
        max_calls:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1
          format: int64
          description: In flight at once, from all workers together.
      required:
      - name
    Consent:
      type: object
      properties:
        url:
          type: string
          description: Open it in a browser within 30 minutes.
      required:
      - url
    Conversation:
      type: object
      properties:
        id:
          type: string
          format: uuid
          readOnly: true
        owner:
          type: string
          readOnly: true
        agent:
          anyOf:
          - type: string
          - type: 'null'
          description: Null once it has been deleted.
        subject:
          description: Whose it is, among its user's customers.
          oneOf:
          - type: string
            pattern: ^\w[\w.@:+|=-]*$
            maxLength: 200
          - type: string
            maxLength: 0
        title:
          type: string
          maxLength: 200
        metadata:
          additionalProperties: true
          type: object
        is_chat:
          type: boolean
          readOnly: true
          description: A person talks here. If not, it is one run's transcript.
        todos:
          items:
            $ref: '#/components/schemas/Todo'
          type: array
          readOnly: true
        finished_todos:
          items:
            items:
              $ref: '#/components/schemas/Todo'
            type: array
          type: array
          readOnly: true
        notes:
          items:
            type: string
          type: array
          readOnly: true
        loaded:
          additionalProperties: true
          type: object
          readOnly: true
          description: The tools, skills and rules found so far.
        overrides:
          readOnly: true
          description: The model, instructions and bounds of the run that began it.
        exposed:
          type:
          - object
          - 'null'
          properties:
            by:
              type: string
            at:
              type: string
              format: date-time
          description: Set once it holds text that a stranger could have written.
            Null clears it.
        summary:
          type:
          - string
          - 'null'
          readOnly: true
        unread:
          type: boolean
          description: It has a reply or a job's outcome that is new to its owner.
            Set it to false.
        last_message_at:
          type: string
          format: date-time
          readOnly: true
          description: With none, when it was made.
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - created_at
      - finished_todos
      - id
      - is_chat
      - last_message_at
      - loaded
      - notes
      - overrides
      - owner
      - summary
      - todos
    ConversationRequest:
      type: object
      properties:
        agent:
          anyOf:
          - type: string
          - type: 'null'
          minLength: 1
          description: Null once it has been deleted.
        subject:
          description: Whose it is, among its user's customers.
          oneOf:
          - type: string
            pattern: ^\w[\w.@:+|=-]*$
            maxLength: 200
          - type: string
            maxLength: 0
        title:
          type: string
          maxLength: 200
        metadata:
          additionalProperties: true
          type: object
        exposed:
          type:
          - object
          - 'null'
          properties:
            by:
              type: string
            at:
              type: string
              format: date-time
          description: Set once it holds text that a stranger could have written.
            Null clears it.
        unread:
          type: boolean
          description: It has a reply or a job's outcome that is new to its owner.
            Set it to false.
    Corrected:
      type: object
      properties:
        text:
          type: string
        preview:
          description: What a call would do. All of it is plain text, and `kind` says
            how to lay it out.
          properties:
            title:
              title: Title
              type: string
            body:
              default: ''
              title: Body
              type: string
            kind:
              default: text
              enum:
              - text
              - request
              - letter
              - diff
              - table
              title: Kind
              type: string
            fields:
              default: []
              items:
                items:
                  type: string
                type: array
              title: Fields
              type: array
            rows:
              default: []
              items:
                items:
                  type: string
                type: array
              title: Rows
              type: array
            warnings:
              default: []
              items:
                type: string
              title: Warnings
              type: array
          required:
          - title
          title: Preview
          type: object
        digest:
          type: string
          description: Send it with the answer, to approve just what was shown.
      required:
      - digest
      - preview
      - text
    CorrectionRequest:
      type: object
      properties:
        arguments:
          type: object
          additionalProperties: {}
          description: All of them, in place of the model's.
      required:
      - arguments
    Destination:
      type: object
      description: A nested object that must be given in full, even within a PATCH.
      properties:
        url:
          type: string
          maxLength: 2000
        target:
          type:
          - string
          - 'null'
        'on':
          enum:
          - success
          - news
          - error
          - always
          type: string
        secret:
          type: string
          readOnly: true
          description: Only when it is made.
        failure:
          type: string
          readOnly: true
          description: Why the last try to deliver failed, if it did.
      required:
      - failure
      - secret
    DestinationRequest:
      type: object
      description: A nested object that must be given in full, even within a PATCH.
      properties:
        url:
          type: string
          maxLength: 2000
        target:
          type:
          - string
          - 'null'
          minLength: 1
        'on':
          enum:
          - success
          - news
          - error
          - always
          type: string
    Event:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        run:
          type: string
          format: uuid
        type:
          type: string
          maxLength: 40
        cause:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
          description: The id of the event that led to it.
        at:
          type: string
          format: date-time
        data:
          additionalProperties: true
          type: object
      required:
      - id
      - run
      - type
    File:
      type: object
      properties:
        path:
          type: string
        size:
          type: integer
        modified_at:
          type: string
          format: date-time
      required:
      - modified_at
      - path
      - size
    FollowUpRequest:
      type: object
      properties:
        text:
          type: string
          minLength: 1
          maxLength: 1000000
      required:
      - text
    ForkRequest:
      type: object
      properties:
        message:
          type: integer
          maximum: 9223372036854775807
          minimum: 1
          format: int64
      required:
      - message
    Goal:
      additionalProperties: false
      properties:
        text:
          maxLength: 2000
          title: Text
          type: string
        check:
          anyOf:
          - type: string
          - $ref: '#/components/schemas/ToolCheck'
          - type: 'null'
          default: null
          description: 'A shell command, or {"tool": …, "arguments": …, "contains":
            …}.'
          title: Check
        rounds:
          default: 3
          maximum: 20
          minimum: 1
          title: Rounds
          type: integer
      required:
      - text
      title: Goal
      type: object
    Grant:
      additionalProperties: false
      properties:
        tool:
          title: Tool
          type: string
        at_most:
          description: Over a run and all that it causes.
          maximum: 100000
          minimum: 1
          title: At Most
          type: integer
        arguments:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          default: null
          description: A JSON Schema that the call's arguments must fit.
          title: Arguments
      required:
      - tool
      - at_most
      title: Grant
      type: object
    HeldItem:
      type: object
      properties:
        id:
          type: string
          format: uuid
        user:
          type: string
        text:
          type: string
          description: What a run or a proposal would do, or a task's name.
        at:
          type: string
          format: date-time
          description: When it was made or, for a task, when it is due.
      required:
      - at
      - id
      - text
      - user
    Home:
      type: object
      properties:
        waiting:
          type: array
          items:
            $ref: '#/components/schemas/Question'
          description: The first of the open questions and proposals.
        waiting_count:
          type: integer
        problems:
          type: array
          items:
            $ref: '#/components/schemas/HomeProblem'
        lapsed:
          type: array
          items:
            type: string
          description: Accounts to connect again.
        unread:
          type: array
          items:
            $ref: '#/components/schemas/HomeChat'
        results:
          type: array
          items:
            $ref: '#/components/schemas/HomeResult'
          description: Each task's latest, newest first.
        next:
          type:
          - string
          - 'null'
          readOnly: true
          description: The same, with the results of further tasks.
        finished:
          type: array
          items:
            $ref: '#/components/schemas/HomeRun'
          description: Background runs outside tasks, of the last 3 days.
        running:
          type: array
          items:
            $ref: '#/components/schemas/HomeRun'
        due:
          type: array
          items:
            $ref: '#/components/schemas/HomeDue'
      required:
      - due
      - finished
      - lapsed
      - next
      - problems
      - results
      - running
      - unread
      - waiting
      - waiting_count
    HomeChat:
      type: object
      properties:
        id:
          type: string
          format: uuid
        title:
          type: string
        last_message_at:
          type: string
          format: date-time
      required:
      - id
      - last_message_at
      - title
    HomeDue:
      type: object
      properties:
        task:
          type: string
        owner:
          type: string
        next_run_at:
          type: string
          format: date-time
      required:
      - next_run_at
      - owner
      - task
    HomeEarlier:
      type: object
      properties:
        run:
          type: string
          format: uuid
        finished_at:
          type: string
          format: date-time
        opening:
          type:
          - string
          - 'null'
          description: The start of its result's text.
      required:
      - finished_at
      - opening
      - run
    HomeProblem:
      type: object
      properties:
        task:
          type:
          - string
          - 'null'
        owner:
          type:
          - string
          - 'null'
          description: The task's.
        kind:
          type: string
          description: 'One of: paused, failing, overdue, at ceiling, not delivering,
            failed.'
        reason:
          type: string
        run:
          type:
          - string
          - 'null'
          format: uuid
          description: The one that failed.
      required:
      - kind
      - owner
      - reason
      - run
      - task
    HomeResult:
      type: object
      properties:
        task:
          type:
          - string
          - 'null'
        owner:
          type:
          - string
          - 'null'
          description: The task's.
        run:
          type: string
          format: uuid
        finished_at:
          type: string
          format: date-time
        result: {}
        files:
          type: array
          items:
            type: string
          description: Paths below runs/ID/files/.
        has_more_files:
          type: boolean
        earlier:
          type: array
          items:
            $ref: '#/components/schemas/HomeEarlier'
          description: Its other results of the last 3 days, up to 20.
      required:
      - earlier
      - files
      - finished_at
      - has_more_files
      - owner
      - result
      - run
      - task
    HomeRun:
      type: object
      properties:
        task:
          type:
          - string
          - 'null'
        owner:
          type:
          - string
          - 'null'
          description: The task's.
        id:
          type: string
          format: uuid
        kind:
          type: string
        title:
          type: string
        activity:
          type: string
      required:
      - activity
      - id
      - kind
      - owner
      - task
      - title
    HookAnswer:
      type: object
      properties:
        run:
          type:
          - string
          - 'null'
          format: uuid
      required:
      - run
    Item:
      type: object
      properties:
        index:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        status:
          enum:
          - pending
          - started
          - succeeded
          - failed
          - aborted
          type: string
        run:
          type:
          - string
          - 'null'
          format: uuid
        result:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
        error:
          anyOf:
          - $ref: '#/components/schemas/RunError'
          - type: 'null'
      required:
      - index
      - run
    KindsTool:
      type: object
      properties:
        name:
          type: string
          description: With NAME for the service's.
        description:
          type: string
        effect:
          type: string
      required:
      - description
      - effect
      - name
    Mark:
      properties:
        by:
          title: By
          type: string
        at:
          title: At
          type: string
      required:
      - by
      - at
      title: Mark
      type: object
    McpGrant:
      type: object
      properties:
        owner:
          type: string
        status:
          type: string
          description: connected, lapsed or disconnected.
        problem:
          type: string
          description: Why it has lapsed.
        connected_at:
          type:
          - string
          - 'null'
          format: date-time
        server:
          type: string
      required:
      - connected_at
      - owner
      - problem
      - server
      - status
    McpServer:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          pattern: ^\w[\w.-]*$
          maxLength: 100
        url:
          type: string
          description: Streamable HTTP.
          maxLength: 500
        argv:
          items:
            type: string
          type: array
          description: Or a program that speaks MCP on stdio.
        effects:
          additionalProperties:
            enum:
            - read
            - local
            - mutate
            - destructive
            type: string
          type: object
          description: '{"TOOL": "read", "*": "mutate"}. Otherwise as the server says,
            or destructive.'
        timeout:
          type: integer
          maximum: 3600
          minimum: 1
          description: Seconds, for an agent's call.
        everyone:
          type: boolean
          description: Everyone may use it.
        users:
          type: array
          items:
            type: string
            description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
              only.
        created_at:
          type: string
          format: date-time
          readOnly: true
        oauth:
          type: boolean
          description: Each user connects their own account.
        scopes:
          description: With spaces between. Empty means those that the server asks
            for.
          oneOf:
          - type: string
            pattern: ^[ !#-\[\]-~]+$
            maxLength: 1000
          - type: string
            maxLength: 0
        issuer:
          type: string
          description: The authorization server. Empty means the one that the server
            names.
          maxLength: 500
        published_issuer:
          type: string
          description: 'Only if the issuer goes by another address in its own metadata:
            that address.'
          maxLength: 500
        client_id:
          type: string
          description: Empty means that Nightcrew registers itself.
          maxLength: 500
        redirect_uri:
          type: string
          readOnly: true
          description: To register at the issuer, if one is given.
      required:
      - created_at
      - name
      - redirect_uri
    McpServerRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        url:
          type: string
          description: Streamable HTTP.
          maxLength: 500
        argv:
          items:
            type: string
          type: array
          description: Or a program that speaks MCP on stdio.
        secrets:
          additionalProperties:
            type: string
          type: object
          writeOnly: true
        effects:
          additionalProperties:
            enum:
            - read
            - local
            - mutate
            - destructive
            type: string
          type: object
          description: '{"TOOL": "read", "*": "mutate"}. Otherwise as the server says,
            or destructive.'
        timeout:
          type: integer
          maximum: 3600
          minimum: 1
          description: Seconds, for an agent's call.
        everyone:
          type: boolean
          description: Everyone may use it.
        users:
          type: array
          items:
            type: string
            minLength: 1
            description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
              only.
        oauth:
          type: boolean
          description: Each user connects their own account.
        scopes:
          description: With spaces between. Empty means those that the server asks
            for.
          oneOf:
          - type: string
            pattern: ^[ !#-\[\]-~]+$
            maxLength: 1000
          - type: string
            maxLength: 0
        issuer:
          type: string
          description: The authorization server. Empty means the one that the server
            names.
          maxLength: 500
        published_issuer:
          type: string
          description: 'Only if the issuer goes by another address in its own metadata:
            that address.'
          maxLength: 500
        client_id:
          type: string
          description: Empty means that Nightcrew registers itself.
          maxLength: 500
        client_secret:
          type: string
          writeOnly: true
          maxLength: 4000
      required:
      - name
    McpTool:
      type: object
      properties:
        name:
          type: string
        description:
          type: string
          description: Its start.
        effect:
          enum:
          - read
          - local
          - mutate
          - destructive
          type: string
      required:
      - description
      - effect
      - name
    Memory:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        id:
          type: integer
          readOnly: true
        text:
          type: string
          maxLength: 500
        agent:
          type: string
          description: By default, the agent named default.
        subject:
          description: If it is of one of your customers.
          oneOf:
          - type: string
            pattern: ^\w[\w.@:+|=-]*$
            maxLength: 200
          - type: string
            maxLength: 0
        conversation:
          type:
          - string
          - 'null'
          format: uuid
          readOnly: true
          description: It came from this.
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - conversation
      - created_at
      - id
      - text
    MemoryRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        text:
          type: string
          minLength: 1
          maxLength: 500
        agent:
          type: string
          minLength: 1
          description: By default, the agent named default.
        subject:
          description: If it is of one of your customers.
          oneOf:
          - type: string
            pattern: ^\w[\w.@:+|=-]*$
            maxLength: 200
          - type: string
            maxLength: 0
      required:
      - text
    Message:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        position:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        role:
          enum:
          - user
          - assistant
          - tool
          - steer
          - script
          type: string
        text:
          type: string
        reasoning:
          type: string
        images:
          items:
            $ref: '#/components/schemas/MessageImage'
          type: array
          description: media_type, and data in base64.
        files:
          items:
            type: string
          type: array
          description: The paths of the workspace files that came with it.
        calls:
          items:
            $ref: '#/components/schemas/MessageCall'
          type: array
          description: 'An assistant''s tool calls: id, tool and arguments.'
        answers:
          anyOf:
          - $ref: '#/components/schemas/AnsweredCall'
          - type: 'null'
          description: 'The call that a tool message answers: id, tool and ok.'
        speaker:
          type: string
          maxLength: 150
        source:
          type: string
          description: Where it was said.
          maxLength: 100
        stopped:
          type: boolean
          readOnly: true
          description: A person's message whose turn was stopped.
        cut_short:
          type: boolean
          description: A reply, by the limit on steps or output. A request, by being
            moved to a file.
        run:
          type:
          - string
          - 'null'
          format: uuid
          description: The run that wrote or reads it.
        source_run:
          type:
          - string
          - 'null'
          format: uuid
          description: The job whose outcome a steer carries.
        created_at:
          type: string
          format: date-time
      required:
      - id
      - role
      - stopped
      - text
    MessageCall:
      properties:
        id:
          title: Id
          type: string
        tool:
          title: Tool
          type: string
        arguments:
          description: As the model wrote them, which should be JSON.
          title: Arguments
          type: string
      required:
      - id
      - tool
      - arguments
      title: MessageCall
      type: object
    MessageImage:
      properties:
        media_type:
          title: Media Type
          type: string
        data:
          description: In base64.
          title: Data
          type: string
      required:
      - media_type
      - data
      title: MessageImage
      type: object
    NewMessageRequest:
      type: object
      properties:
        text:
          type: string
          default: ''
          description: It may be left out if there are attachments.
          maxLength: 1000000
        when_busy:
          enum:
          - steer
          - queue
          - interrupt
          - reject
          type: string
          default: steer
        attachments:
          type: array
          items:
            type: string
            minLength: 1
          description: 'Workspace paths, or images as data: URLs.'
          maxItems: 20
        speaker:
          type: string
          minLength: 1
          default: ''
          description: By default the token's user.
          maxLength: 150
        source:
          type: string
          minLength: 1
          default: api
          maxLength: 100
          pattern: ^(?!nightcrew\.)
        goal:
          anyOf:
          - $ref: '#/components/schemas/Goal'
          - type: 'null'
    NewRunRequest:
      oneOf:
      - $ref: '#/components/schemas/agent.NewRunRequest'
      - $ref: '#/components/schemas/action.NewRunRequest'
      - $ref: '#/components/schemas/agent_cli.NewRunRequest'
      - $ref: '#/components/schemas/await_proposals.NewRunRequest'
      - $ref: '#/components/schemas/batch.NewRunRequest'
      - $ref: '#/components/schemas/command.NewRunRequest'
      - $ref: '#/components/schemas/compile.NewRunRequest'
      - $ref: '#/components/schemas/completion.NewRunRequest'
      - $ref: '#/components/schemas/demo.NewRunRequest'
      - $ref: '#/components/schemas/index.NewRunRequest'
      - $ref: '#/components/schemas/map.NewRunRequest'
      - $ref: '#/components/schemas/map_results.NewRunRequest'
      - $ref: '#/components/schemas/mcp_tool.NewRunRequest'
      - $ref: '#/components/schemas/notification.NewRunRequest'
      - $ref: '#/components/schemas/pdf.NewRunRequest'
      - $ref: '#/components/schemas/prompt.NewRunRequest'
      - $ref: '#/components/schemas/rehearsal.NewRunRequest'
      - $ref: '#/components/schemas/reply.NewRunRequest'
      - $ref: '#/components/schemas/research.NewRunRequest'
      - $ref: '#/components/schemas/shell.NewRunRequest'
      - $ref: '#/components/schemas/sql.NewRunRequest'
      - $ref: '#/components/schemas/summary.NewRunRequest'
      - $ref: '#/components/schemas/transcription.NewRunRequest'
      - $ref: '#/components/schemas/visual.NewRunRequest'
      - $ref: '#/components/schemas/webhook.NewRunRequest'
      discriminator:
        propertyName: kind
        mapping:
          agent: '#/components/schemas/agent.NewRunRequest'
          action: '#/components/schemas/action.NewRunRequest'
          agent_cli: '#/components/schemas/agent_cli.NewRunRequest'
          await_proposals: '#/components/schemas/await_proposals.NewRunRequest'
          batch: '#/components/schemas/batch.NewRunRequest'
          command: '#/components/schemas/command.NewRunRequest'
          compile: '#/components/schemas/compile.NewRunRequest'
          completion: '#/components/schemas/completion.NewRunRequest'
          demo: '#/components/schemas/demo.NewRunRequest'
          index: '#/components/schemas/index.NewRunRequest'
          map: '#/components/schemas/map.NewRunRequest'
          map_results: '#/components/schemas/map_results.NewRunRequest'
          mcp_tool: '#/components/schemas/mcp_tool.NewRunRequest'
          notification: '#/components/schemas/notification.NewRunRequest'
          pdf: '#/components/schemas/pdf.NewRunRequest'
          prompt: '#/components/schemas/prompt.NewRunRequest'
          rehearsal: '#/components/schemas/rehearsal.NewRunRequest'
          reply: '#/components/schemas/reply.NewRunRequest'
          research: '#/components/schemas/research.NewRunRequest'
          shell: '#/components/schemas/shell.NewRunRequest'
          sql: '#/components/schemas/sql.NewRunRequest'
          summary: '#/components/schemas/summary.NewRunRequest'
          transcription: '#/components/schemas/transcription.NewRunRequest'
          visual: '#/components/schemas/visual.NewRunRequest'
          webhook: '#/components/schemas/webhook.NewRunRequest'
    NewRunRequestFields:
      type: object
      properties:
        subject:
          oneOf:
          - type: string
            default: ''
            pattern: ^\w[\w.@:+|=-]*$
            maxLength: 200
          - type: string
            maxLength: 0
        title:
          type: string
          default: ''
          maxLength: 200
        metadata:
          additionalProperties: true
          type: object
        conversation:
          type:
          - string
          - 'null'
          format: uuid
        dry_run:
          type: boolean
          default: false
          description: Reads are real, and changes only recorded.
      required: []
    NewSignedUrlRequest:
      type: object
      properties:
        path:
          type: string
          minLength: 1
          description: As in a URL, such as runs/ID/events/.
          maxLength: 4000
        seconds:
          type: integer
          maximum: 3600
          minimum: 1
          default: 300
      required:
      - path
    NotificationTarget:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          pattern: ^\w[\w.-]*$
          maxLength: 100
        everyone:
          type: boolean
          description: Everyone may use it.
        users:
          type: array
          items:
            type: string
            description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
              only.
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - created_at
      - name
    NotificationTargetRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        url:
          type: string
          writeOnly: true
          minLength: 1
        everyone:
          type: boolean
          description: Everyone may use it.
        users:
          type: array
          items:
            type: string
            minLength: 1
            description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
              only.
      required:
      - name
      - url
    Outcome:
      properties:
        state:
          enum:
          - waiting
          - held
          - refused
          - expired
          - approved
          - done
          - failed
          title: State
          type: string
        words:
          title: Words
          type: string
        detail:
          default: ''
          title: Detail
          type: string
      required:
      - state
      - words
      title: Outcome
      type: object
    PaginatedAgentList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Agent'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedCallList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Call'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedChannelList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Channel'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedCollectionList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Collection'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedConnectionList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Connection'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedConversationList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Conversation'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedEventList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Event'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedFileList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/File'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedItemList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Item'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedMcpGrantList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/McpGrant'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedMcpServerList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/McpServer'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedMcpToolList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/McpTool'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedMemoryList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Memory'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedMessageList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Message'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedNotificationTargetList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/NotificationTarget'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedPairingList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Pairing'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedQuestionList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Question'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedRevisionList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Revision'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedRoleList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Role'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedRuleList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Rule'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedRunList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Run'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedSecretList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Secret'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedServiceAccountList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/ServiceAccount'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedServiceGrantList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/ServiceGrant'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedServiceList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Service'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedSkillList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Skill'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedSuggestedGrantList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/SuggestedGrant'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedTaskList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Task'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedTokenList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Token'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedTotalList:
      type: object
      required:
      - results
      - next
      - complete
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Total'
        next:
          type:
          - string
          - 'null'
          format: uri
        complete:
          type: boolean
          description: Every ended run is counted.
    PaginatedUnavailableToolList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/UnavailableTool'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedUserList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/User'
        next:
          type:
          - string
          - 'null'
          format: uri
    PaginatedWatchItemList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/WatchItem'
        next:
          type:
          - string
          - 'null'
          format: uri
    Pairing:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        user:
          type: string
        account:
          type: string
          description: Its id on the service.
          maxLength: 100
        label:
          type: string
          title: Name there
          maxLength: 200
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - created_at
      - id
      - user
    Passage:
      type: object
      properties:
        path:
          type: string
        page:
          type:
          - integer
          - 'null'
          description: In a PDF.
        line:
          type: integer
          description: In its page, or in the file's text.
        text:
          type: string
      required:
      - line
      - page
      - path
      - text
    Passages:
      type: object
      properties:
        passages:
          type: array
          items:
            $ref: '#/components/schemas/Passage'
          description: The best first.
        complete:
          type: boolean
          description: False while files are still to be indexed.
      required:
      - complete
      - passages
    PatchedAgentRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        shared:
          type: boolean
        instructions:
          type: string
        tools:
          type:
          - array
          - 'null'
          items:
            type: string
            minLength: 1
            maxLength: 300
        auto_approve:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 300
        grants:
          items:
            $ref: '#/components/schemas/Grant'
          type: array
          description: 'Changes it may make unasked: [{"tool": "NAME", "at_most":
            5, "arguments": JSON Schema}]'
        hosts:
          type: array
          items:
            type: string
            minLength: 1
        sandbox_network:
          type: boolean
          description: Its commands can reach the web, if whoever it runs as is permitted
            that.
        sandbox_registries:
          type: boolean
          title: Install packages
          description: Its commands can download from the usual registries of Python,
            JavaScript, Rust and Ruby, and cannot upload there. It needs the same
            permission.
        limits:
          additionalProperties: false
          properties:
            steps:
              default: 50
              description: Model replies in one run.
              maximum: 10000
              minimum: 1
              title: Steps
              type: integer
            tokens:
              anyOf:
              - maximum: 1000000000000000
                minimum: 1
                type: integer
              - type: 'null'
              default: 5000000
              description: In and out.
              title: Tokens
            cost:
              anyOf:
              - exclusiveMinimum: 0
                maximum: 1000000
                type: number
              - type: 'null'
              default: null
              description: US dollars.
              title: Cost
            seconds:
              anyOf:
              - exclusiveMinimum: 0
                maximum: 1000000000
                type: number
              - type: 'null'
              default: null
              description: In model calls and tools.
              title: Seconds
            model_call_seconds:
              default: 3600
              description: One reply.
              exclusiveMinimum: 0
              maximum: 86400
              title: Model Call Seconds
              type: number
            model_silence_seconds:
              default: 300
              description: With nothing from the model's server.
              exclusiveMinimum: 0
              maximum: 86400
              title: Model Silence Seconds
              type: number
            outage_seconds:
              default: 1800
              description: An unattended run's wait for its provider.
              maximum: 86400
              minimum: 0
              title: Outage Seconds
              type: number
          title: Limits
          type: object
        context_tokens:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1000
          format: int64
          description: The most that a request may hold. Empty means the model's context,
            up to 200,000.
        toon:
          type: boolean
          description: Send tables as TOON, which is shorter than JSON.
        collections:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 300
        model:
          type:
          - string
          - 'null'
          maxLength: 200
        fallback:
          type:
          - string
          - 'null'
          maxLength: 200
        effort:
          enum:
          - none
          - low
          - medium
          - high
          - xhigh
          - max
          - ''
          type: string
          description: How much it reasons.
        temperature:
          type:
          - number
          - 'null'
          format: double
          maximum: 2
          minimum: 0
        max_output_tokens:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1
          format: int64
    PatchedChannelRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        kind:
          type: string
          minLength: 1
          maxLength: 50
        agent:
          type: string
          minLength: 1
        secrets:
          additionalProperties:
            type: string
          type: object
          writeOnly: true
          description: token and, for Slack, app_token.
        base_url:
          type: string
          description: In place of the service's own address.
          maxLength: 500
        enabled:
          type: boolean
        everyone:
          type: boolean
          description: Every user may pair with it.
        users:
          type: array
          items:
            type: string
            minLength: 1
            description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
              only.
    PatchedCollectionRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        shared:
          type: boolean
        description:
          type: string
          description: What it holds, for people.
          maxLength: 500
    PatchedConnectionRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        protocol:
          enum:
          - chat_completions
          - responses
          - anthropic
          - ''
          type: string
          description: Empty means Responses at OpenAI, and Chat Completions elsewhere.
        base_url:
          type: string
          description: Empty means the environment's, for openai and anthropic, or
            else the protocol's maker.
          maxLength: 500
        api_key:
          type: string
          writeOnly: true
        headers:
          writeOnly: true
          description: Sent with every request. They are kept as the key is.
        default_model:
          type: string
          maxLength: 200
        transcription_model:
          type: string
          description: For voice messages. OpenAI, Groq and Mistral have a default,
            for their own agents.
          maxLength: 200
        allowed_models:
          items:
            type: string
          type: array
          description: An empty list allows any.
        prices:
          additionalProperties:
            $ref: '#/components/schemas/Price'
          type: object
          description: 'US dollars a million tokens: {"MODEL": {"input": 1, "output":
            4}}'
        max_calls:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1
          format: int64
          description: In flight at once, from all workers together.
    PatchedConversationRequest:
      type: object
      properties:
        agent:
          anyOf:
          - type: string
          - type: 'null'
          minLength: 1
          description: Null once it has been deleted.
        subject:
          description: Whose it is, among its user's customers.
          oneOf:
          - type: string
            pattern: ^\w[\w.@:+|=-]*$
            maxLength: 200
          - type: string
            maxLength: 0
        title:
          type: string
          maxLength: 200
        metadata:
          additionalProperties: true
          type: object
        exposed:
          type:
          - object
          - 'null'
          properties:
            by:
              type: string
            at:
              type: string
              format: date-time
          description: Set once it holds text that a stranger could have written.
            Null clears it.
        unread:
          type: boolean
          description: It has a reply or a job's outcome that is new to its owner.
            Set it to false.
    PatchedMcpServerRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        url:
          type: string
          description: Streamable HTTP.
          maxLength: 500
        argv:
          items:
            type: string
          type: array
          description: Or a program that speaks MCP on stdio.
        secrets:
          additionalProperties:
            type: string
          type: object
          writeOnly: true
        effects:
          additionalProperties:
            enum:
            - read
            - local
            - mutate
            - destructive
            type: string
          type: object
          description: '{"TOOL": "read", "*": "mutate"}. Otherwise as the server says,
            or destructive.'
        timeout:
          type: integer
          maximum: 3600
          minimum: 1
          description: Seconds, for an agent's call.
        everyone:
          type: boolean
          description: Everyone may use it.
        users:
          type: array
          items:
            type: string
            minLength: 1
            description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
              only.
        oauth:
          type: boolean
          description: Each user connects their own account.
        scopes:
          description: With spaces between. Empty means those that the server asks
            for.
          oneOf:
          - type: string
            pattern: ^[ !#-\[\]-~]+$
            maxLength: 1000
          - type: string
            maxLength: 0
        issuer:
          type: string
          description: The authorization server. Empty means the one that the server
            names.
          maxLength: 500
        published_issuer:
          type: string
          description: 'Only if the issuer goes by another address in its own metadata:
            that address.'
          maxLength: 500
        client_id:
          type: string
          description: Empty means that Nightcrew registers itself.
          maxLength: 500
        client_secret:
          type: string
          writeOnly: true
          maxLength: 4000
    PatchedMeRequest:
      type: object
      properties:
        timezone:
          type: string
          minLength: 1
          description: Such as Europe/Berlin.
    PatchedMemoryRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        text:
          type: string
          minLength: 1
          maxLength: 500
        agent:
          type: string
          minLength: 1
          description: By default, the agent named default.
        subject:
          description: If it is of one of your customers.
          oneOf:
          - type: string
            pattern: ^\w[\w.@:+|=-]*$
            maxLength: 200
          - type: string
            maxLength: 0
    PatchedNotificationTargetRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        url:
          type: string
          writeOnly: true
          minLength: 1
        everyone:
          type: boolean
          description: Everyone may use it.
        users:
          type: array
          items:
            type: string
            minLength: 1
            description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
              only.
    PatchedRoleRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        model:
          type:
          - string
          - 'null'
          maxLength: 200
        effort:
          enum:
          - none
          - low
          - medium
          - high
          - xhigh
          - max
          - ''
          type: string
          description: How much it reasons.
        temperature:
          type:
          - number
          - 'null'
          format: double
          maximum: 2
          minimum: 0
        max_output_tokens:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1
          format: int64
        context_tokens:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1000
          format: int64
          description: The most that a request may hold. Empty means the model's context,
            up to 200,000.
    PatchedRuleRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        shared:
          type: boolean
        when:
          type: string
          minLength: 1
          maxLength: 500
        text:
          type: string
          minLength: 1
          maxLength: 4000
    PatchedSecretRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^(?!NIGHTCREW_)[A-Za-z_][A-Za-z0-9_]*$
          maxLength: 100
        value:
          type: string
          writeOnly: true
          minLength: 1
          maxLength: 30000
    PatchedServiceAccountRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^[\w.@+-]+$
          maxLength: 150
        members:
          type: array
          items:
            type: string
            minLength: 1
            description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
              only.
        permissions:
          type: array
          items:
            type: string
    PatchedServiceRequest:
      type: object
      description: The fields of its kind stand beside these.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^[A-Za-z0-9][A-Za-z0-9_-]*$
          maxLength: 50
        kind:
          type: string
          enum:
          - calendar
          - git
          - http
          - mail
          - sql
        shared:
          type: boolean
          description: By default, true if you may share one.
        base_url:
          type: string
          minLength: 1
          description: No call leaves it.
          maxLength: 500
        description:
          type: string
          description: 'For the model: what the service is, and how to use it.'
          maxLength: 4000
        secrets:
          additionalProperties:
            type: string
          type: object
          writeOnly: true
          description: Those that its kind names.
        oauth:
          additionalProperties: false
          description: Client credentials or, with an `authorize_url`, each user's
            consent.
          properties:
            token_url:
              maxLength: 1000
              title: Token URL
              type: string
            client_id:
              maxLength: 500
              minLength: 1
              title: Client ID
              type: string
            client_secret:
              default: ''
              maxLength: 4000
              title: Client Secret
              type: string
              writeOnly: true
            authorize_url:
              anyOf:
              - maxLength: 1000
                type: string
              - type: 'null'
              default: null
              description: With it, each user connects their own account.
              title: Authorize URL
            scopes:
              default: ''
              description: With spaces between.
              maxLength: 1000
              pattern: ^[ !#-\[\]-~]*$
              title: Scopes
              type: string
            audience:
              default: ''
              description: The API's identifier, if the provider asks for one.
              maxLength: 500
              title: Audience
              type: string
          required:
          - token_url
          - client_id
          title: OAuth
          type:
          - object
          - 'null'
        trusted:
          type: boolean
          description: No stranger can write in its answers, so they do not expose
            a conversation.
        timeout:
          type: integer
          maximum: 3600
          minimum: 1
          description: Seconds, for a call.
        everyone:
          type: boolean
          description: Everyone may use it.
        users:
          type: array
          items:
            type: string
            minLength: 1
            description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
              only.
        username:
          anyOf:
          - description: For the kind calendar. For CalDAV. An ICS address needs none,
              and can only be read.
            maxLength: 200
            pattern: ^[^:\x00-\x1f]*$
            title: User name
            type: string
          - description: For the kind git. Sent with the token. GitHub, GitLab and
              Gitea take any.
            maxLength: 200
            pattern: ^[^:\n]+$
            title: User name
            type: string
        calendar:
          description: For the kind calendar. If the CalDAV account has several. The
            test lists them.
          maxLength: 100
          title: Calendar's name
          type: string
        address:
          anyOf:
          - description: For the kind calendar. It shows which invitations you have
              declined. By default, the user name.
            maxLength: 254
            title: Your mail address
            type: string
          - description: For the kind mail. Mail is sent from it. It is also the login,
              unless a URL has USER@.
            title: Mail address
            type: string
        forge:
          description: For the kind git. Whose API opens them. auto knows github.com,
            gitlab.com, gitea.com and codeberg.org.
          enum:
          - auto
          - github
          - gitlab
          - gitea
          - none
          title: Pull requests
          type: string
        api_url:
          description: For the kind git. Only if it is not in the usual place.
          maxLength: 500
          title: API address
          type: string
        author_name:
          description: For the kind git. Of the commits.
          maxLength: 200
          pattern: ^[^<>\n]*\w[^<>\n]*$
          title: Author's name
          type: string
        author_email:
          description: For the kind git. Of the commits.
          maxLength: 200
          pattern: ^[^<>\n]*\w[^<>\n]*$
          title: Author's email
          type: string
        ci_paths:
          description: For the kind git. Files or folders, such as deploy/*.sh, whose
            change always needs a person.
          items:
            maxLength: 200
            minLength: 1
            type: string
          maxItems: 100
          title: Further CI paths
          type: array
        openapi:
          description: For the kind http. Its address, as JSON or YAML. With it, the
            model can find the API's operations.
          maxLength: 1000
          title: OpenAPI description
          type: string
        effects:
          additionalProperties:
            enum:
            - read
            - mutate
            - destructive
            type: string
          description: For the kind http. Where the method misleads, as in POST /search=read
            and POST /*/purge=destructive.
          maxProperties: 200
          title: Effects
          type: object
        smtp_url:
          description: For the kind mail. smtps://HOST, or smtp://HOST for STARTTLS.
            Without it nothing is sent.
          maxLength: 500
          title: SMTP URL
          type: string
        sender_name:
          description: For the kind mail. Recipients see it beside the address.
          maxLength: 100
          title: Sender's name
          type: string
        tls:
          description: For the kind sql. auto is verify-full, except on loopback.
            verify-ca does not check the host's name.
          enum:
          - auto
          - verify-full
          - verify-ca
          - 'off'
          title: TLS
          type: string
        ca_certificate:
          description: For the kind sql. In PEM, if no public authority has signed
            the server's certificate.
          maxLength: 500000
          title: CA certificate
          type: string
    PatchedSkillRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        shared:
          type: boolean
        description:
          type: string
          minLength: 1
          description: What it is for, and when.
          maxLength: 2000
        text:
          type: string
          minLength: 1
          description: The instructions, in Markdown.
          maxLength: 100000
        tools:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 300
        metadata:
          additionalProperties: true
          type: object
          description: The rest of a SKILL.md's front matter.
    PatchedSubjectRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        daily_tokens:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        daily_cost:
          type:
          - number
          - 'null'
          format: double
          minimum: 0
          exclusiveMaximum: 100000000
    PatchedTaskRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        kind:
          type: string
          minLength: 1
          maxLength: 100
        input:
          additionalProperties: true
          type: object
        run_as:
          type:
          - string
          - 'null'
        secrets:
          type: array
          items:
            type: string
            minLength: 1
          description: Variables for the program that the task itself runs, such as
            a command or a goal's check. The commands that its agent runs never get
            them. To let an agent use a key, register a service.
        enabled:
          type: boolean
          description: If not, only Run now starts it.
        cron:
          type:
          - string
          - 'null'
          maxLength: 500
        at:
          type:
          - string
          - 'null'
          format: date-time
        timezone:
          type: string
          minLength: 1
          maxLength: 64
        paused:
          type: boolean
          description: Stops the schedule, but not triggers or webhooks.
        overlap:
          enum:
          - skip
          - queue
          - replace
          - allow
          type: string
          description: When a tick finds an earlier run live.
        catch_up:
          enum:
          - once
          - all
          - none
          type: string
          description: After a time with no beat running.
        catch_up_window:
          type: integer
          maximum: 31622400
          minimum: 60
          description: Seconds.
        timeout:
          type:
          - integer
          - 'null'
          maximum: 2592000
          minimum: 1
          description: Seconds, for each try.
        retries:
          type: integer
          maximum: 20
          minimum: 0
        retry_delay:
          type: integer
          maximum: 86400
          minimum: 1
          description: Seconds. It doubles.
        due_by:
          type:
          - string
          - 'null'
          format: time
          description: A time of day, in its zone.
        daily_cost_limit:
          type:
          - number
          - 'null'
          format: double
          minimum: 0
          exclusiveMaximum: 100000000
        monthly_cost_limit:
          type:
          - number
          - 'null'
          format: double
          minimum: 0
          exclusiveMaximum: 100000000
        pause_after:
          type: integer
          maximum: 1000
          minimum: 0
          description: Failures in a row. 0 means never.
        alert_after:
          type:
          - integer
          - 'null'
          maximum: 31622400
          minimum: 1
          description: Seconds with no successful run, after which every destination
            is told. A watch that finds no news starts no run, so allow for its longest
            quiet spell.
        watch:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          description: A source. The task runs only for its news.
        precheck:
          anyOf:
          - $ref: '#/components/schemas/Precheck'
          - type: 'null'
          description: '{"url": "…"} or {"argv": ["…"]}'
        conversation:
          enum:
          - fresh
          - continue
          type: string
        may_ask:
          type: boolean
          description: Its agent may ask a question, and wait a day for it.
        keep_workspace:
          type: boolean
          description: Its runs share one folder of files.
        state:
          additionalProperties: true
          type: object
        exposed:
          type:
          - object
          - 'null'
          properties:
            by:
              type: string
            at:
              type: string
              format: date-time
          description: Set once it holds text that a stranger could have written.
            Null clears it.
        triggers:
          type: array
          items:
            $ref: '#/components/schemas/TriggerRequest'
        deliver:
          type: array
          items:
            $ref: '#/components/schemas/DestinationRequest'
        webhook:
          oneOf:
          - $ref: '#/components/schemas/WebhookRequest'
          - type: 'null'
    PatchedUserRequest:
      type: object
      properties:
        username:
          type: string
          minLength: 1
          description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
            only.
          pattern: ^[\w.@+-]+$
          maxLength: 150
        email:
          title: Email address
          oneOf:
          - type: string
            format: email
            maxLength: 254
          - type: string
            maxLength: 0
        password:
          type:
          - string
          - 'null'
          writeOnly: true
          minLength: 1
          description: For the console. Without one, the user can only use tokens.
          maxLength: 1000
        is_active:
          type: boolean
          title: Active
          description: Designates whether this user should be treated as active. Unselect
            this instead of deleting accounts.
        is_staff:
          type: boolean
          title: Staff status
          description: Designates whether the user can log into this admin site.
        is_superuser:
          type: boolean
          title: Superuser status
          description: Designates that this user has all permissions without explicitly
            assigning them.
        groups:
          type: array
          items:
            type: string
            minLength: 1
        permissions:
          type: array
          items:
            type: string
        timezone:
          type: string
          minLength: 1
    Precheck:
      additionalProperties: false
      description: A cheap look at whether a task has anything to do.
      properties:
        url:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Url
        argv:
          anyOf:
          - items:
              type: string
            minItems: 1
            type: array
          - type: 'null'
          default: null
          title: Argv
        cwd:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Cwd
      title: Precheck
      type: object
    Preview:
      description: What a call would do. All of it is plain text, and `kind` says
        how to lay it out.
      properties:
        title:
          title: Title
          type: string
        body:
          default: ''
          title: Body
          type: string
        kind:
          default: text
          enum:
          - text
          - request
          - letter
          - diff
          - table
          title: Kind
          type: string
        fields:
          default: []
          items:
            items:
              type: string
            type: array
          title: Fields
          type: array
        rows:
          default: []
          items:
            items:
              type: string
            type: array
          title: Rows
          type: array
        warnings:
          default: []
          items:
            type: string
          title: Warnings
          type: array
      required:
      - title
      title: Preview
      type: object
    Price:
      additionalProperties: false
      description: US dollars for a million tokens.
      properties:
        input:
          anyOf:
          - maximum: 1000000.0
            minimum: 0.0
            type: number
          - type: string
          title: Input
        output:
          anyOf:
          - maximum: 1000000.0
            minimum: 0.0
            type: number
          - type: string
          title: Output
        cached:
          anyOf:
          - maximum: 1000000.0
            minimum: 0.0
            type: number
          - type: string
          - type: 'null'
          default: null
          title: Cached
        cache_write:
          anyOf:
          - maximum: 1000000.0
            minimum: 0.0
            type: number
          - type: string
          - type: 'null'
          default: null
          title: Cache Write
      required:
      - input
      - output
      title: Price
      type: object
    Problem:
      description: RFC 9457 problem details.
      properties:
        type:
          title: Type
          type: string
        title:
          title: Title
          type: string
        status:
          title: Status
          type: integer
        detail:
          title: Detail
          type: string
        errors:
          additionalProperties:
            items:
              type: string
            type: array
          description: In a 400, each field's faults.
          title: Errors
          type: object
      required:
      - type
      - title
      - status
      - detail
      title: Problem
      type: object
    Question:
      type: object
      properties:
        id:
          type: string
          format: uuid
        kind:
          enum:
          - question
          - approval
          - proposal
          type: string
        status:
          enum:
          - open
          - answered
          - expired
          type: string
        text:
          type: string
          description: For an approval or a proposal, what would happen.
        options:
          items:
            type: string
          type: array
        tool:
          type: string
        effect:
          type: string
          maxLength: 20
        arguments:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          description: As the model wrote them.
        exposed:
          anyOf:
          - $ref: '#/components/schemas/Mark'
          - type: 'null'
          description: The conversation's mark, when it asked.
        title:
          type: string
          readOnly: true
          description: What the call would do, in one line.
        why:
          type: string
          description: What the model wrote beside the call. It is only its claim.
        preview:
          anyOf:
          - $ref: '#/components/schemas/Preview'
          - type: 'null'
          readOnly: true
          description: The same as `text`, in its parts.
        correction:
          type:
          - object
          - 'null'
          additionalProperties: {}
          description: A person's arguments, which `text` shows.
        fixed:
          type: array
          items:
            type: string
          readOnly: true
          description: The arguments that cannot be corrected.
        outcome:
          anyOf:
          - $ref: '#/components/schemas/Outcome'
          - type: 'null'
          readOnly: true
          description: What has become of the call.
        run:
          type: string
          format: uuid
        task:
          type:
          - string
          - 'null'
        principal:
          type: string
        subject:
          type: string
        conversation:
          type: string
          format: uuid
        action:
          type:
          - string
          - 'null'
          format: uuid
          description: It carries out a proposal.
        answer:
          type: string
        approved:
          type:
          - boolean
          - 'null'
        answered_by:
          type: string
          maxLength: 150
        answered_at:
          type:
          - string
          - 'null'
          format: date-time
        expires_at:
          type: string
          format: date-time
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - action
      - conversation
      - correction
      - created_at
      - expires_at
      - fixed
      - outcome
      - preview
      - principal
      - run
      - status
      - subject
      - task
      - text
      - title
    Receipt:
      type: object
      properties:
        id:
          type: integer
        run:
          type: string
          format: uuid
      required:
      - id
      - run
    ReceiptLine:
      properties:
        tool:
          title: Tool
          type: string
        effect:
          anyOf:
          - enum:
            - read
            - local
            - mutate
            - destructive
            type: string
          - type: 'null'
          description: Null for a tool that does not exist, or an agent CLI's.
          title: Effect
        count:
          title: Count
          type: integer
      required:
      - tool
      - effect
      - count
      title: ReceiptLine
      type: object
    Recipe:
      type: object
      properties:
        name:
          type: string
        title:
          type: string
        description:
          type: string
        questions:
          type: array
          items:
            $ref: '#/components/schemas/RecipeQuestion'
          readOnly: true
      required:
      - description
      - name
      - questions
      - title
    RecipeAgent:
      type: object
      properties:
        name:
          type: string
        unasked:
          type: array
          items:
            type: string
          description: What it may do by itself.
        proposed:
          type: array
          items:
            type: string
          description: What needs your approval.
      required:
      - name
      - proposed
      - unasked
    RecipeAnswersRequest:
      type: object
      properties:
        recipe:
          type: string
          minLength: 1
          description: The name of a shipped one.
        file:
          type: string
          minLength: 1
          description: Or your own, in YAML.
        answers:
          type: object
          additionalProperties: {}
          description: By the questions' names.
    RecipeQuestion:
      type: object
      properties:
        name:
          type: string
        type:
          type: string
        label:
          type: string
        help:
          type: string
        required:
          type: boolean
        default: {}
        choices:
          type: array
          items:
            type: string
          description: For a choice, a service or a target.
        more:
          type: boolean
          description: Few people need to answer it.
      required:
      - choices
      - default
      - help
      - label
      - more
      - name
      - required
      - type
    RecipeReport:
      type: object
      properties:
        things:
          type: array
          items:
            $ref: '#/components/schemas/RecipeThing'
        summary:
          type: array
          items:
            type: string
          description: Where its services connect, and when its tasks run.
        agents:
          type: array
          items:
            $ref: '#/components/schemas/RecipeAgent'
        tests:
          type: array
          items:
            type: string
          description: What each connection's test found.
        warnings:
          type: array
          items:
            type: string
          description: What this installation lacks.
        next:
          type: string
          description: What to do once it has been made.
        dry_run:
          type:
          - string
          - 'null'
          description: The task that is worth a dry run.
        shown_once:
          type: object
          additionalProperties:
            type: string
          description: New signing secrets.
      required:
      - agents
      - dry_run
      - next
      - shown_once
      - summary
      - tests
      - things
      - warnings
    RecipeThing:
      type: object
      properties:
        kind:
          type: string
        name:
          type: string
        definition:
          type: string
          description: In YAML.
      required:
      - definition
      - kind
      - name
    Recipes:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Recipe'
      required:
      - results
    RehearseRequest:
      type: object
      properties:
        input:
          type: object
          additionalProperties: {}
          description: The change to try, merged over the task's input.
        last:
          type: integer
          maximum: 20
          minimum: 1
          default: 3
          description: How many runs.
    ReleaseRequest:
      type: object
      properties:
        discard:
          type: boolean
          default: false
          description: First abort the held runs, close the proposals, and skip the
            ticks before the restore.
    RenewSecretRequest:
      type: object
      properties:
        url:
          type: string
          minLength: 1
          description: A destination's. Leave it out for the webhook.
    Restore:
      type: object
      properties:
        held:
          type: boolean
        backed_up_at:
          type:
          - string
          - 'null'
          format: date-time
        restored_at:
          type:
          - string
          - 'null'
          format: date-time
        counts:
          type: object
          additionalProperties:
            type: integer
        runs:
          type: array
          items:
            $ref: '#/components/schemas/HeldItem'
          description: The first 200.
        proposals:
          type: array
          items:
            $ref: '#/components/schemas/HeldItem'
        tasks:
          type: array
          items:
            $ref: '#/components/schemas/HeldItem'
      required:
      - held
    RetriedItems:
      type: object
      properties:
        count:
          type: integer
      required:
      - count
    RetryItemsRequest:
      type: object
      properties:
        ids:
          type: array
          items:
            type: integer
            maximum: 9223372036854775807
            minimum: 1
            format: int64
          description: By default, all that are set aside.
          maxItems: 1000
    RetryRequest:
      type: object
      properties:
        current:
          type: boolean
          default: false
          description: With its task's input as that is now.
    Revision:
      type: object
      properties:
        revision:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        by:
          type: string
          description: Empty if no user saved it, or that is not known.
          maxLength: 300
        at:
          type: string
          format: date-time
        value:
          additionalProperties: true
          type: object
      required:
      - by
      - revision
      - value
    Revisions:
      type: object
      properties:
        agent:
          type:
          - integer
          - 'null'
        task:
          type:
          - integer
          - 'null'
      required:
      - agent
      - task
    Role:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        role:
          enum:
          - default
          - demo
          - pdf
          - research
          - visual
          - summary
          - helper
          type: string
          readOnly: true
        model:
          type:
          - string
          - 'null'
          maxLength: 200
        in_use:
          type: string
          readOnly: true
          description: This model, or else the default.
        effort:
          enum:
          - none
          - low
          - medium
          - high
          - xhigh
          - max
          - ''
          type: string
          description: How much it reasons.
        temperature:
          type:
          - number
          - 'null'
          format: double
          maximum: 2
          minimum: 0
        max_output_tokens:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1
          format: int64
        context_tokens:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 1000
          format: int64
          description: The most that a request may hold. Empty means the model's context,
            up to 200,000.
      required:
      - in_use
      - model
      - role
    Rule:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          pattern: ^\w[\w.-]*$
          maxLength: 100
        owner:
          type:
          - string
          - 'null'
          readOnly: true
        shared:
          type: boolean
        when:
          type: string
          maxLength: 500
        text:
          type: string
          maxLength: 4000
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - created_at
      - name
      - owner
      - text
      - when
    RuleRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        shared:
          type: boolean
        when:
          type: string
          minLength: 1
          maxLength: 500
        text:
          type: string
          minLength: 1
          maxLength: 4000
      required:
      - name
      - text
      - when
    Run:
      oneOf:
      - $ref: '#/components/schemas/agent.Run'
      - $ref: '#/components/schemas/action.Run'
      - $ref: '#/components/schemas/agent_cli.Run'
      - $ref: '#/components/schemas/await_proposals.Run'
      - $ref: '#/components/schemas/batch.Run'
      - $ref: '#/components/schemas/command.Run'
      - $ref: '#/components/schemas/compile.Run'
      - $ref: '#/components/schemas/completion.Run'
      - $ref: '#/components/schemas/demo.Run'
      - $ref: '#/components/schemas/index.Run'
      - $ref: '#/components/schemas/map.Run'
      - $ref: '#/components/schemas/map_results.Run'
      - $ref: '#/components/schemas/mcp_tool.Run'
      - $ref: '#/components/schemas/notification.Run'
      - $ref: '#/components/schemas/pdf.Run'
      - $ref: '#/components/schemas/prompt.Run'
      - $ref: '#/components/schemas/rehearsal.Run'
      - $ref: '#/components/schemas/reply.Run'
      - $ref: '#/components/schemas/research.Run'
      - $ref: '#/components/schemas/shell.Run'
      - $ref: '#/components/schemas/sql.Run'
      - $ref: '#/components/schemas/summary.Run'
      - $ref: '#/components/schemas/transcription.Run'
      - $ref: '#/components/schemas/visual.Run'
      - $ref: '#/components/schemas/webhook.Run'
      discriminator:
        propertyName: kind
        mapping:
          agent: '#/components/schemas/agent.Run'
          action: '#/components/schemas/action.Run'
          agent_cli: '#/components/schemas/agent_cli.Run'
          await_proposals: '#/components/schemas/await_proposals.Run'
          batch: '#/components/schemas/batch.Run'
          command: '#/components/schemas/command.Run'
          compile: '#/components/schemas/compile.Run'
          completion: '#/components/schemas/completion.Run'
          demo: '#/components/schemas/demo.Run'
          index: '#/components/schemas/index.Run'
          map: '#/components/schemas/map.Run'
          map_results: '#/components/schemas/map_results.Run'
          mcp_tool: '#/components/schemas/mcp_tool.Run'
          notification: '#/components/schemas/notification.Run'
          pdf: '#/components/schemas/pdf.Run'
          prompt: '#/components/schemas/prompt.Run'
          rehearsal: '#/components/schemas/rehearsal.Run'
          reply: '#/components/schemas/reply.Run'
          research: '#/components/schemas/research.Run'
          shell: '#/components/schemas/shell.Run'
          sql: '#/components/schemas/sql.Run'
          summary: '#/components/schemas/summary.Run'
          transcription: '#/components/schemas/transcription.Run'
          visual: '#/components/schemas/visual.Run'
          webhook: '#/components/schemas/webhook.Run'
    RunError:
      properties:
        code:
          title: Code
          type: string
        message:
          title: Message
          type: string
      required:
      - code
      - message
      title: RunError
      type: object
    RunFields:
      type: object
      properties:
        id:
          type: string
          format: uuid
        status:
          enum:
          - queued
          - running
          - waiting
          - succeeded
          - failed
          - aborted
          - skipped
          type: string
        error:
          anyOf:
          - $ref: '#/components/schemas/RunError'
          - type: 'null'
        activity:
          type: string
          description: What it is doing, in words.
          maxLength: 200
        usage:
          allOf:
          - $ref: '#/components/schemas/Usage'
          description: Of its own model calls.
        attempts:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
          description: One, plus the takeovers.
        retries:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
          description: Tries that failed and were followed by another.
        silent:
          type: boolean
          description: It has nothing to report.
        dry_run:
          type: boolean
          description: Its reads are real, and its changes only recorded.
        receipt:
          properties:
            done:
              items:
                $ref: '#/components/schemas/ReceiptLine'
              title: Done
              type: array
            proposed:
              items:
                $ref: '#/components/schemas/ReceiptLine'
              title: Proposed
              type: array
            refused:
              items:
                $ref: '#/components/schemas/ReceiptLine'
              title: Refused
              type: array
            failed:
              items:
                $ref: '#/components/schemas/ReceiptLine'
              title: Failed
              type: array
            unknown:
              items:
                $ref: '#/components/schemas/ReceiptLine'
              title: Unknown
              type: array
            would_do:
              items:
                $ref: '#/components/schemas/ReceiptLine'
              title: Would Do
              type: array
            hosts:
              description: Those that its commands in the sandbox reached.
              items:
                type: string
              title: Hosts
              type: array
          required:
          - done
          - proposed
          - refused
          - failed
          - unknown
          - would_do
          - hosts
          title: Receipt
          type: object
          description: What it and its descendants did, by their events.
        revisions:
          allOf:
          - $ref: '#/components/schemas/Revisions'
          description: Those that it used.
        due_by:
          type:
          - string
          - 'null'
          format: date-time
          description: Until then its model calls can wait for a batch.
        subject:
          description: Whose it is, among its user's customers.
          oneOf:
          - type: string
            pattern: ^\w[\w.@:+|=-]*$
            maxLength: 200
          - type: string
            maxLength: 0
        title:
          type: string
          maxLength: 200
        metadata:
          additionalProperties: true
          type: object
        principal:
          type: string
        started_by:
          enum:
          - person
          - tick
          - webhook
          - trigger
          - watch
          - parent
          - map
          - rehearsal
          - retry
          - steer
          - approval
          - outcome
          - cause
          type: string
          description: '`person`: a person or their program; `tick`: its schedule;
            `webhook`: a webhook; `trigger`: another task''s run; `watch`: items that
            its watch had left over; `parent`: its parent; `map`: a map; `rehearsal`:
            a rehearsal; `retry`: a retry; `steer`: a job''s outcome; `approval`:
            an approval; `outcome`: a run with something to report; `cause`: another
            run.'
        parent:
          type:
          - string
          - 'null'
          format: uuid
          description: The run that started it.
        cause:
          type:
          - string
          - 'null'
          format: uuid
          description: The run that woke or triggered it, or that it retries or delivers.
        conversation:
          type:
          - string
          - 'null'
          readOnly: true
          description: The one that it steers, or is a turn of.
        transcript:
          type:
          - string
          - 'null'
          format: uuid
          description: The conversation with its own messages.
        task:
          type:
          - string
          - 'null'
        scheduled_for:
          type:
          - string
          - 'null'
          format: date-time
          description: The time at which its task was due.
        steer:
          oneOf:
          - $ref: '#/components/schemas/Steer'
          - type: 'null'
          readOnly: true
        celery_id:
          type:
          - string
          - 'null'
          format: uuid
          description: Its latest row in Flower.
        created_at:
          type: string
          format: date-time
        started_at:
          type:
          - string
          - 'null'
          format: date-time
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
      required:
      - cause
      - conversation
      - parent
      - principal
      - receipt
      - revisions
      - started_by
      - steer
      - task
      - transcript
      - usage
    RunNowRequest:
      type: object
      properties:
        input:
          type: object
          additionalProperties: {}
          description: Merged over the task's.
        dry_run:
          type: boolean
          default: false
          description: Reads are real, and changes only recorded.
    Saved:
      type: object
      properties:
        since:
          type: string
          format: date-time
          description: When the task got a script, or 30 days ago if that is later.
        runs:
          type: integer
        handed_over:
          type: integer
          description: In how many of those the agent took over.
        tokens:
          type:
          - integer
          - 'null'
          description: Null with no earlier runs to compare with.
        cost:
          type:
          - number
          - 'null'
          format: double
          description: US dollars.
        is_outdated:
          type: boolean
          description: The prompt has changed since the script last did.
      required:
      - cost
      - handed_over
      - is_outdated
      - runs
      - since
      - tokens
    Savings:
      type: object
      properties:
        alike:
          type: boolean
          description: It has no script, and its last runs took the same steps.
        saved:
          oneOf:
          - $ref: '#/components/schemas/Saved'
          - type: 'null'
          description: By its script.
      required:
      - alike
      - saved
    Schedule:
      type: object
      properties:
        description:
          type: string
        times:
          type: array
          items:
            type: string
            format: date-time
      required:
      - description
      - times
    Secret:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          pattern: ^(?!NIGHTCREW_)[A-Za-z_][A-Za-z0-9_]*$
          maxLength: 100
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - created_at
      - name
    SecretRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^(?!NIGHTCREW_)[A-Za-z_][A-Za-z0-9_]*$
          maxLength: 100
        value:
          type: string
          writeOnly: true
          minLength: 1
          maxLength: 30000
      required:
      - name
      - value
    Service:
      type: object
      description: The fields of its kind stand beside these.
      properties:
        name:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9_-]*$
          maxLength: 50
        kind:
          type: string
          enum:
          - calendar
          - git
          - http
          - mail
          - sql
        owner:
          type:
          - string
          - 'null'
          readOnly: true
        shared:
          type: boolean
          description: By default, true if you may share one.
        base_url:
          type: string
          description: No call leaves it.
          maxLength: 500
        description:
          type: string
          description: 'For the model: what the service is, and how to use it.'
          maxLength: 4000
        has_secrets:
          type: boolean
          readOnly: true
        oauth:
          additionalProperties: false
          description: Client credentials or, with an `authorize_url`, each user's
            consent.
          properties:
            token_url:
              maxLength: 1000
              title: Token URL
              type: string
            client_id:
              maxLength: 500
              minLength: 1
              title: Client ID
              type: string
            client_secret:
              default: ''
              maxLength: 4000
              title: Client Secret
              type: string
              writeOnly: true
            authorize_url:
              anyOf:
              - maxLength: 1000
                type: string
              - type: 'null'
              default: null
              description: With it, each user connects their own account.
              title: Authorize URL
            scopes:
              default: ''
              description: With spaces between.
              maxLength: 1000
              pattern: ^[ !#-\[\]-~]*$
              title: Scopes
              type: string
            audience:
              default: ''
              description: The API's identifier, if the provider asks for one.
              maxLength: 500
              title: Audience
              type: string
          required:
          - token_url
          - client_id
          title: OAuth
          type:
          - object
          - 'null'
        redirect_uri:
          type: string
          readOnly: true
          description: To register, if users give consent.
        trusted:
          type: boolean
          description: No stranger can write in its answers, so they do not expose
            a conversation.
        timeout:
          type: integer
          maximum: 3600
          minimum: 1
          description: Seconds, for a call.
        everyone:
          type: boolean
          description: Everyone may use it.
        users:
          type: array
          items:
            type: string
            description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
              only.
        tools:
          type: array
          items:
            type: string
          readOnly: true
          description: For an agent's `tools`.
        created_at:
          type: string
          format: date-time
          readOnly: true
        username:
          anyOf:
          - description: For the kind calendar. For CalDAV. An ICS address needs none,
              and can only be read.
            maxLength: 200
            pattern: ^[^:\x00-\x1f]*$
            title: User name
            type: string
          - description: For the kind git. Sent with the token. GitHub, GitLab and
              Gitea take any.
            maxLength: 200
            pattern: ^[^:\n]+$
            title: User name
            type: string
        calendar:
          description: For the kind calendar. If the CalDAV account has several. The
            test lists them.
          maxLength: 100
          title: Calendar's name
          type: string
        address:
          anyOf:
          - description: For the kind calendar. It shows which invitations you have
              declined. By default, the user name.
            maxLength: 254
            title: Your mail address
            type: string
          - description: For the kind mail. Mail is sent from it. It is also the login,
              unless a URL has USER@.
            title: Mail address
            type: string
        forge:
          description: For the kind git. Whose API opens them. auto knows github.com,
            gitlab.com, gitea.com and codeberg.org.
          enum:
          - auto
          - github
          - gitlab
          - gitea
          - none
          title: Pull requests
          type: string
        api_url:
          description: For the kind git. Only if it is not in the usual place.
          maxLength: 500
          title: API address
          type: string
        author_name:
          description: For the kind git. Of the commits.
          maxLength: 200
          pattern: ^[^<>\n]*\w[^<>\n]*$
          title: Author's name
          type: string
        author_email:
          description: For the kind git. Of the commits.
          maxLength: 200
          pattern: ^[^<>\n]*\w[^<>\n]*$
          title: Author's email
          type: string
        ci_paths:
          description: For the kind git. Files or folders, such as deploy/*.sh, whose
            change always needs a person.
          items:
            maxLength: 200
            minLength: 1
            type: string
          maxItems: 100
          title: Further CI paths
          type: array
        openapi:
          description: For the kind http. Its address, as JSON or YAML. With it, the
            model can find the API's operations.
          maxLength: 1000
          title: OpenAPI description
          type: string
        effects:
          additionalProperties:
            enum:
            - read
            - mutate
            - destructive
            type: string
          description: For the kind http. Where the method misleads, as in POST /search=read
            and POST /*/purge=destructive.
          maxProperties: 200
          title: Effects
          type: object
        smtp_url:
          description: For the kind mail. smtps://HOST, or smtp://HOST for STARTTLS.
            Without it nothing is sent.
          maxLength: 500
          title: SMTP URL
          type: string
        sender_name:
          description: For the kind mail. Recipients see it beside the address.
          maxLength: 100
          title: Sender's name
          type: string
        tls:
          description: For the kind sql. auto is verify-full, except on loopback.
            verify-ca does not check the host's name.
          enum:
          - auto
          - verify-full
          - verify-ca
          - 'off'
          title: TLS
          type: string
        ca_certificate:
          description: For the kind sql. In PEM, if no public authority has signed
            the server's certificate.
          maxLength: 500000
          title: CA certificate
          type: string
      required:
      - base_url
      - created_at
      - has_secrets
      - name
      - owner
      - redirect_uri
      - tools
      allOf:
      - if:
          properties:
            kind:
              const: calendar
          required:
          - kind
        then:
          $ref: '#/components/schemas/calendar.Settings'
      - if:
          properties:
            kind:
              const: git
          required:
          - kind
        then:
          $ref: '#/components/schemas/git.Settings'
      - if:
          properties:
            kind:
              const: http
          required:
          - kind
        then:
          $ref: '#/components/schemas/http.Settings'
      - if:
          properties:
            kind:
              const: mail
          required:
          - kind
        then:
          $ref: '#/components/schemas/mail.Settings'
      - if:
          properties:
            kind:
              const: sql
          required:
          - kind
        then:
          $ref: '#/components/schemas/sql.Settings'
    ServiceAccount:
      type: object
      properties:
        name:
          type: string
          pattern: ^[\w.@+-]+$
          maxLength: 150
        members:
          type: array
          items:
            type: string
            description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
              only.
        permissions:
          type: array
          items:
            type: string
      required:
      - name
    ServiceAccountRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^[\w.@+-]+$
          maxLength: 150
        members:
          type: array
          items:
            type: string
            minLength: 1
            description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
              only.
        permissions:
          type: array
          items:
            type: string
      required:
      - name
    ServiceGrant:
      type: object
      properties:
        owner:
          type: string
        status:
          type: string
          description: connected, lapsed or disconnected.
        problem:
          type: string
          description: Why it has lapsed.
        connected_at:
          type:
          - string
          - 'null'
          format: date-time
        service:
          type: string
      required:
      - connected_at
      - owner
      - problem
      - service
      - status
    ServiceKind:
      type: object
      properties:
        name:
          type: string
        title:
          type: string
        example:
          type: string
          description: Of a base URL.
        personal:
          type: boolean
          description: Any user may register their own.
        takes_oauth:
          type: boolean
        settings:
          type: object
          additionalProperties: {}
          readOnly: true
          description: A JSON Schema of its own fields.
        secrets:
          type:
          - object
          - 'null'
          additionalProperties:
            type: string
          description: A label for each. Null allows any names.
        presets:
          type: object
          additionalProperties:
            type: object
            additionalProperties: {}
          description: Fields, and `advice`.
        tools:
          type: array
          items:
            $ref: '#/components/schemas/KindsTool'
          readOnly: true
        problem:
          type: string
          readOnly: true
          description: How to install what it lacks, if anything.
      required:
      - example
      - name
      - personal
      - presets
      - problem
      - secrets
      - settings
      - takes_oauth
      - title
      - tools
    ServiceKinds:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/ServiceKind'
      required:
      - results
    ServiceRequest:
      type: object
      description: The fields of its kind stand beside these.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^[A-Za-z0-9][A-Za-z0-9_-]*$
          maxLength: 50
        kind:
          type: string
          enum:
          - calendar
          - git
          - http
          - mail
          - sql
        shared:
          type: boolean
          description: By default, true if you may share one.
        base_url:
          type: string
          minLength: 1
          description: No call leaves it.
          maxLength: 500
        description:
          type: string
          description: 'For the model: what the service is, and how to use it.'
          maxLength: 4000
        secrets:
          additionalProperties:
            type: string
          type: object
          writeOnly: true
          description: Those that its kind names.
        oauth:
          additionalProperties: false
          description: Client credentials or, with an `authorize_url`, each user's
            consent.
          properties:
            token_url:
              maxLength: 1000
              title: Token URL
              type: string
            client_id:
              maxLength: 500
              minLength: 1
              title: Client ID
              type: string
            client_secret:
              default: ''
              maxLength: 4000
              title: Client Secret
              type: string
              writeOnly: true
            authorize_url:
              anyOf:
              - maxLength: 1000
                type: string
              - type: 'null'
              default: null
              description: With it, each user connects their own account.
              title: Authorize URL
            scopes:
              default: ''
              description: With spaces between.
              maxLength: 1000
              pattern: ^[ !#-\[\]-~]*$
              title: Scopes
              type: string
            audience:
              default: ''
              description: The API's identifier, if the provider asks for one.
              maxLength: 500
              title: Audience
              type: string
          required:
          - token_url
          - client_id
          title: OAuth
          type:
          - object
          - 'null'
        trusted:
          type: boolean
          description: No stranger can write in its answers, so they do not expose
            a conversation.
        timeout:
          type: integer
          maximum: 3600
          minimum: 1
          description: Seconds, for a call.
        everyone:
          type: boolean
          description: Everyone may use it.
        users:
          type: array
          items:
            type: string
            minLength: 1
            description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
              only.
        username:
          anyOf:
          - description: For the kind calendar. For CalDAV. An ICS address needs none,
              and can only be read.
            maxLength: 200
            pattern: ^[^:\x00-\x1f]*$
            title: User name
            type: string
          - description: For the kind git. Sent with the token. GitHub, GitLab and
              Gitea take any.
            maxLength: 200
            pattern: ^[^:\n]+$
            title: User name
            type: string
        calendar:
          description: For the kind calendar. If the CalDAV account has several. The
            test lists them.
          maxLength: 100
          title: Calendar's name
          type: string
        address:
          anyOf:
          - description: For the kind calendar. It shows which invitations you have
              declined. By default, the user name.
            maxLength: 254
            title: Your mail address
            type: string
          - description: For the kind mail. Mail is sent from it. It is also the login,
              unless a URL has USER@.
            title: Mail address
            type: string
        forge:
          description: For the kind git. Whose API opens them. auto knows github.com,
            gitlab.com, gitea.com and codeberg.org.
          enum:
          - auto
          - github
          - gitlab
          - gitea
          - none
          title: Pull requests
          type: string
        api_url:
          description: For the kind git. Only if it is not in the usual place.
          maxLength: 500
          title: API address
          type: string
        author_name:
          description: For the kind git. Of the commits.
          maxLength: 200
          pattern: ^[^<>\n]*\w[^<>\n]*$
          title: Author's name
          type: string
        author_email:
          description: For the kind git. Of the commits.
          maxLength: 200
          pattern: ^[^<>\n]*\w[^<>\n]*$
          title: Author's email
          type: string
        ci_paths:
          description: For the kind git. Files or folders, such as deploy/*.sh, whose
            change always needs a person.
          items:
            maxLength: 200
            minLength: 1
            type: string
          maxItems: 100
          title: Further CI paths
          type: array
        openapi:
          description: For the kind http. Its address, as JSON or YAML. With it, the
            model can find the API's operations.
          maxLength: 1000
          title: OpenAPI description
          type: string
        effects:
          additionalProperties:
            enum:
            - read
            - mutate
            - destructive
            type: string
          description: For the kind http. Where the method misleads, as in POST /search=read
            and POST /*/purge=destructive.
          maxProperties: 200
          title: Effects
          type: object
        smtp_url:
          description: For the kind mail. smtps://HOST, or smtp://HOST for STARTTLS.
            Without it nothing is sent.
          maxLength: 500
          title: SMTP URL
          type: string
        sender_name:
          description: For the kind mail. Recipients see it beside the address.
          maxLength: 100
          title: Sender's name
          type: string
        tls:
          description: For the kind sql. auto is verify-full, except on loopback.
            verify-ca does not check the host's name.
          enum:
          - auto
          - verify-full
          - verify-ca
          - 'off'
          title: TLS
          type: string
        ca_certificate:
          description: For the kind sql. In PEM, if no public authority has signed
            the server's certificate.
          maxLength: 500000
          title: CA certificate
          type: string
      required:
      - base_url
      - name
      allOf:
      - if:
          properties:
            kind:
              const: calendar
          required:
          - kind
        then:
          $ref: '#/components/schemas/calendar.Settings'
      - if:
          properties:
            kind:
              const: git
          required:
          - kind
        then:
          $ref: '#/components/schemas/git.Settings'
      - if:
          properties:
            kind:
              const: http
          required:
          - kind
        then:
          $ref: '#/components/schemas/http.Settings'
      - if:
          properties:
            kind:
              const: mail
          required:
          - kind
        then:
          $ref: '#/components/schemas/mail.Settings'
      - if:
          properties:
            kind:
              const: sql
          required:
          - kind
        then:
          $ref: '#/components/schemas/sql.Settings'
    SignedUrl:
      type: object
      properties:
        url:
          type: string
          format: uri
        expires_at:
          type: string
          format: date-time
      required:
      - expires_at
      - url
    SigningSecret:
      type: object
      properties:
        url:
          type: string
        secret:
          type: string
          description: It is not shown again.
      required:
      - secret
      - url
    Skill:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          pattern: ^\w[\w.-]*$
          maxLength: 100
        owner:
          type:
          - string
          - 'null'
          readOnly: true
        shared:
          type: boolean
        description:
          type: string
          description: What it is for, and when.
          maxLength: 2000
        text:
          type: string
          description: The instructions, in Markdown.
          maxLength: 100000
        tools:
          type: array
          items:
            type: string
            maxLength: 300
        metadata:
          additionalProperties: true
          type: object
          description: The rest of a SKILL.md's front matter.
        files:
          type: array
          items:
            type: string
          readOnly: true
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - created_at
      - description
      - files
      - name
      - owner
      - text
    SkillRequest:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        shared:
          type: boolean
        description:
          type: string
          minLength: 1
          description: What it is for, and when.
          maxLength: 2000
        text:
          type: string
          minLength: 1
          description: The instructions, in Markdown.
          maxLength: 100000
        tools:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 300
        metadata:
          additionalProperties: true
          type: object
          description: The rest of a SKILL.md's front matter.
      required:
      - description
      - name
      - text
    Steer:
      type: object
      properties:
        state:
          type: string
      required:
      - state
    Subject:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        subject:
          type: string
          readOnly: true
        daily_tokens:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        daily_cost:
          type:
          - number
          - 'null'
          format: double
          minimum: 0
          exclusiveMaximum: 100000000
      required:
      - subject
    SuggestedGrant:
      type: object
      properties:
        grant:
          additionalProperties: false
          properties:
            tool:
              title: Tool
              type: string
            at_most:
              description: Over a run and all that it causes.
              maximum: 100000
              minimum: 1
              title: At Most
              type: integer
            arguments:
              anyOf:
              - additionalProperties: true
                type: object
              - type: 'null'
              default: null
              description: A JSON Schema that the call's arguments must fit.
              title: Arguments
          required:
          - tool
          - at_most
          title: Grant
          type: object
          description: To add to the agent's `grants`.
        words:
          type: string
        approved:
          type: integer
          description: The approvals that it would have covered.
        refused:
          type: integer
          description: Its tool's refused and corrected calls. It covers none.
      required:
      - approved
      - grant
      - refused
      - words
    Task:
      oneOf:
      - $ref: '#/components/schemas/agent.Task'
      - $ref: '#/components/schemas/action.Task'
      - $ref: '#/components/schemas/agent_cli.Task'
      - $ref: '#/components/schemas/await_proposals.Task'
      - $ref: '#/components/schemas/batch.Task'
      - $ref: '#/components/schemas/command.Task'
      - $ref: '#/components/schemas/compile.Task'
      - $ref: '#/components/schemas/completion.Task'
      - $ref: '#/components/schemas/demo.Task'
      - $ref: '#/components/schemas/index.Task'
      - $ref: '#/components/schemas/map.Task'
      - $ref: '#/components/schemas/map_results.Task'
      - $ref: '#/components/schemas/mcp_tool.Task'
      - $ref: '#/components/schemas/notification.Task'
      - $ref: '#/components/schemas/pdf.Task'
      - $ref: '#/components/schemas/prompt.Task'
      - $ref: '#/components/schemas/rehearsal.Task'
      - $ref: '#/components/schemas/reply.Task'
      - $ref: '#/components/schemas/research.Task'
      - $ref: '#/components/schemas/shell.Task'
      - $ref: '#/components/schemas/sql.Task'
      - $ref: '#/components/schemas/summary.Task'
      - $ref: '#/components/schemas/transcription.Task'
      - $ref: '#/components/schemas/visual.Task'
      - $ref: '#/components/schemas/webhook.Task'
      discriminator:
        propertyName: kind
        mapping:
          agent: '#/components/schemas/agent.Task'
          action: '#/components/schemas/action.Task'
          agent_cli: '#/components/schemas/agent_cli.Task'
          await_proposals: '#/components/schemas/await_proposals.Task'
          batch: '#/components/schemas/batch.Task'
          command: '#/components/schemas/command.Task'
          compile: '#/components/schemas/compile.Task'
          completion: '#/components/schemas/completion.Task'
          demo: '#/components/schemas/demo.Task'
          index: '#/components/schemas/index.Task'
          map: '#/components/schemas/map.Task'
          map_results: '#/components/schemas/map_results.Task'
          mcp_tool: '#/components/schemas/mcp_tool.Task'
          notification: '#/components/schemas/notification.Task'
          pdf: '#/components/schemas/pdf.Task'
          prompt: '#/components/schemas/prompt.Task'
          rehearsal: '#/components/schemas/rehearsal.Task'
          reply: '#/components/schemas/reply.Task'
          research: '#/components/schemas/research.Task'
          shell: '#/components/schemas/shell.Task'
          sql: '#/components/schemas/sql.Task'
          summary: '#/components/schemas/summary.Task'
          transcription: '#/components/schemas/transcription.Task'
          visual: '#/components/schemas/visual.Task'
          webhook: '#/components/schemas/webhook.Task'
    TaskFields:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          pattern: ^\w[\w.-]*$
          maxLength: 100
        owner:
          type: string
          readOnly: true
        run_as:
          type:
          - string
          - 'null'
        secrets:
          type: array
          items:
            type: string
          description: Variables for the program that the task itself runs, such as
            a command or a goal's check. The commands that its agent runs never get
            them. To let an agent use a key, register a service.
        enabled:
          type: boolean
          description: If not, only Run now starts it.
        cron:
          type:
          - string
          - 'null'
          maxLength: 500
        at:
          type:
          - string
          - 'null'
          format: date-time
        timezone:
          type: string
          maxLength: 64
        schedule:
          oneOf:
          - $ref: '#/components/schemas/Schedule'
          - type: 'null'
          readOnly: true
        paused:
          type: boolean
          description: Stops the schedule, but not triggers or webhooks.
        overlap:
          enum:
          - skip
          - queue
          - replace
          - allow
          type: string
          description: When a tick finds an earlier run live.
        catch_up:
          enum:
          - once
          - all
          - none
          type: string
          description: After a time with no beat running.
        catch_up_window:
          type: integer
          maximum: 31622400
          minimum: 60
          description: Seconds.
        timeout:
          type:
          - integer
          - 'null'
          maximum: 2592000
          minimum: 1
          description: Seconds, for each try.
        retries:
          type: integer
          maximum: 20
          minimum: 0
        retry_delay:
          type: integer
          maximum: 86400
          minimum: 1
          description: Seconds. It doubles.
        due_by:
          type:
          - string
          - 'null'
          format: time
          description: A time of day, in its zone.
        daily_cost_limit:
          type:
          - number
          - 'null'
          format: double
          minimum: 0
          exclusiveMaximum: 100000000
        monthly_cost_limit:
          type:
          - number
          - 'null'
          format: double
          minimum: 0
          exclusiveMaximum: 100000000
        pause_after:
          type: integer
          maximum: 1000
          minimum: 0
          description: Failures in a row. 0 means never.
        alert_after:
          type:
          - integer
          - 'null'
          maximum: 31622400
          minimum: 1
          description: Seconds with no successful run, after which every destination
            is told. A watch that finds no news starts no run, so allow for its longest
            quiet spell.
        overdue:
          type:
          - string
          - 'null'
          readOnly: true
          description: Why it is, in words.
        watch:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          description: A source. The task runs only for its news.
        precheck:
          anyOf:
          - $ref: '#/components/schemas/Precheck'
          - type: 'null'
          description: '{"url": "…"} or {"argv": ["…"]}'
        conversation:
          enum:
          - fresh
          - continue
          type: string
        may_ask:
          type: boolean
          description: Its agent may ask a question, and wait a day for it.
        keep_workspace:
          type: boolean
          description: Its runs share one folder of files.
        state:
          additionalProperties: true
          type: object
        exposed:
          type:
          - object
          - 'null'
          properties:
            by:
              type: string
            at:
              type: string
              format: date-time
          description: Set once it holds text that a stranger could have written.
            Null clears it.
        triggers:
          type: array
          items:
            $ref: '#/components/schemas/Trigger'
        deliver:
          type: array
          items:
            $ref: '#/components/schemas/Destination'
        webhook:
          oneOf:
          - $ref: '#/components/schemas/Webhook'
          - type: 'null'
        chat:
          type:
          - string
          - 'null'
          format: uuid
          readOnly: true
          description: The chat that its runs steer.
        revision:
          type: integer
          readOnly: true
        failures:
          type: integer
          readOnly: true
          title: Failures in a row
        at_ceiling:
          type:
          - string
          - 'null'
          readOnly: true
          description: The ceiling that holds its runs back, in words.
        next_run_at:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
        last_run_at:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
        last_checked_at:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
          description: When its watch last looked with success.
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - at_ceiling
      - chat
      - created_at
      - failures
      - last_checked_at
      - last_run_at
      - name
      - next_run_at
      - overdue
      - owner
      - revision
      - schedule
    TaskRequest:
      oneOf:
      - $ref: '#/components/schemas/agent.TaskRequest'
      - $ref: '#/components/schemas/action.TaskRequest'
      - $ref: '#/components/schemas/agent_cli.TaskRequest'
      - $ref: '#/components/schemas/await_proposals.TaskRequest'
      - $ref: '#/components/schemas/batch.TaskRequest'
      - $ref: '#/components/schemas/command.TaskRequest'
      - $ref: '#/components/schemas/compile.TaskRequest'
      - $ref: '#/components/schemas/completion.TaskRequest'
      - $ref: '#/components/schemas/demo.TaskRequest'
      - $ref: '#/components/schemas/index.TaskRequest'
      - $ref: '#/components/schemas/map.TaskRequest'
      - $ref: '#/components/schemas/map_results.TaskRequest'
      - $ref: '#/components/schemas/mcp_tool.TaskRequest'
      - $ref: '#/components/schemas/notification.TaskRequest'
      - $ref: '#/components/schemas/pdf.TaskRequest'
      - $ref: '#/components/schemas/prompt.TaskRequest'
      - $ref: '#/components/schemas/rehearsal.TaskRequest'
      - $ref: '#/components/schemas/reply.TaskRequest'
      - $ref: '#/components/schemas/research.TaskRequest'
      - $ref: '#/components/schemas/shell.TaskRequest'
      - $ref: '#/components/schemas/sql.TaskRequest'
      - $ref: '#/components/schemas/summary.TaskRequest'
      - $ref: '#/components/schemas/transcription.TaskRequest'
      - $ref: '#/components/schemas/visual.TaskRequest'
      - $ref: '#/components/schemas/webhook.TaskRequest'
      discriminator:
        propertyName: kind
        mapping:
          agent: '#/components/schemas/agent.TaskRequest'
          action: '#/components/schemas/action.TaskRequest'
          agent_cli: '#/components/schemas/agent_cli.TaskRequest'
          await_proposals: '#/components/schemas/await_proposals.TaskRequest'
          batch: '#/components/schemas/batch.TaskRequest'
          command: '#/components/schemas/command.TaskRequest'
          compile: '#/components/schemas/compile.TaskRequest'
          completion: '#/components/schemas/completion.TaskRequest'
          demo: '#/components/schemas/demo.TaskRequest'
          index: '#/components/schemas/index.TaskRequest'
          map: '#/components/schemas/map.TaskRequest'
          map_results: '#/components/schemas/map_results.TaskRequest'
          mcp_tool: '#/components/schemas/mcp_tool.TaskRequest'
          notification: '#/components/schemas/notification.TaskRequest'
          pdf: '#/components/schemas/pdf.TaskRequest'
          prompt: '#/components/schemas/prompt.TaskRequest'
          rehearsal: '#/components/schemas/rehearsal.TaskRequest'
          reply: '#/components/schemas/reply.TaskRequest'
          research: '#/components/schemas/research.TaskRequest'
          shell: '#/components/schemas/shell.TaskRequest'
          sql: '#/components/schemas/sql.TaskRequest'
          summary: '#/components/schemas/summary.TaskRequest'
          transcription: '#/components/schemas/transcription.TaskRequest'
          visual: '#/components/schemas/visual.TaskRequest'
          webhook: '#/components/schemas/webhook.TaskRequest'
    TaskRequestFields:
      type: object
      description: Saves a model after the model's own validation, so that the API
        and the console agree.
      properties:
        name:
          type: string
          minLength: 1
          pattern: ^\w[\w.-]*$
          maxLength: 100
        run_as:
          type:
          - string
          - 'null'
        secrets:
          type: array
          items:
            type: string
            minLength: 1
          description: Variables for the program that the task itself runs, such as
            a command or a goal's check. The commands that its agent runs never get
            them. To let an agent use a key, register a service.
        enabled:
          type: boolean
          description: If not, only Run now starts it.
        cron:
          type:
          - string
          - 'null'
          maxLength: 500
        at:
          type:
          - string
          - 'null'
          format: date-time
        timezone:
          type: string
          minLength: 1
          maxLength: 64
        paused:
          type: boolean
          description: Stops the schedule, but not triggers or webhooks.
        overlap:
          enum:
          - skip
          - queue
          - replace
          - allow
          type: string
          description: When a tick finds an earlier run live.
        catch_up:
          enum:
          - once
          - all
          - none
          type: string
          description: After a time with no beat running.
        catch_up_window:
          type: integer
          maximum: 31622400
          minimum: 60
          description: Seconds.
        timeout:
          type:
          - integer
          - 'null'
          maximum: 2592000
          minimum: 1
          description: Seconds, for each try.
        retries:
          type: integer
          maximum: 20
          minimum: 0
        retry_delay:
          type: integer
          maximum: 86400
          minimum: 1
          description: Seconds. It doubles.
        due_by:
          type:
          - string
          - 'null'
          format: time
          description: A time of day, in its zone.
        daily_cost_limit:
          type:
          - number
          - 'null'
          format: double
          minimum: 0
          exclusiveMaximum: 100000000
        monthly_cost_limit:
          type:
          - number
          - 'null'
          format: double
          minimum: 0
          exclusiveMaximum: 100000000
        pause_after:
          type: integer
          maximum: 1000
          minimum: 0
          description: Failures in a row. 0 means never.
        alert_after:
          type:
          - integer
          - 'null'
          maximum: 31622400
          minimum: 1
          description: Seconds with no successful run, after which every destination
            is told. A watch that finds no news starts no run, so allow for its longest
            quiet spell.
        watch:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          description: A source. The task runs only for its news.
        precheck:
          anyOf:
          - $ref: '#/components/schemas/Precheck'
          - type: 'null'
          description: '{"url": "…"} or {"argv": ["…"]}'
        conversation:
          enum:
          - fresh
          - continue
          type: string
        may_ask:
          type: boolean
          description: Its agent may ask a question, and wait a day for it.
        keep_workspace:
          type: boolean
          description: Its runs share one folder of files.
        state:
          additionalProperties: true
          type: object
        exposed:
          type:
          - object
          - 'null'
          properties:
            by:
              type: string
            at:
              type: string
              format: date-time
          description: Set once it holds text that a stranger could have written.
            Null clears it.
        triggers:
          type: array
          items:
            $ref: '#/components/schemas/TriggerRequest'
        deliver:
          type: array
          items:
            $ref: '#/components/schemas/DestinationRequest'
        webhook:
          oneOf:
          - $ref: '#/components/schemas/WebhookRequest'
          - type: 'null'
      required:
      - name
    Todo:
      additionalProperties: false
      properties:
        text:
          maxLength: 200
          title: Text
          type: string
        status:
          enum:
          - todo
          - doing
          - done
          title: Status
          type: string
      required:
      - text
      - status
      title: Todo
      type: object
    Token:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        owner:
          type: string
          readOnly: true
        name:
          type: string
          description: What it is for.
          maxLength: 100
        scopes:
          type: array
          items:
            enum:
            - read
            - run
            - approve
            - manage
            type: string
          description: No more than those of the token that asks, which are also the
            default.
        subject:
          description: Your id for one of your customers. The token then reaches only
            what is theirs.
          oneOf:
          - type: string
            pattern: ^\w[\w.@:+|=-]*$
            maxLength: 200
          - type: string
            maxLength: 0
        agents:
          type: array
          items:
            type: string
            maxLength: 300
        prefix:
          type: string
          readOnly: true
          description: Its first characters, to know it by.
        secret:
          type:
          - string
          - 'null'
          readOnly: true
          description: Only when it is made.
        made_by:
          type:
          - integer
          - 'null'
          readOnly: true
          description: The token that asked for this one. Revoking that one revokes
            this one too.
        expires_at:
          type:
          - string
          - 'null'
          format: date-time
          description: No later than the token that asks.
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - created_at
      - id
      - made_by
      - owner
      - prefix
      - secret
    TokenRequest:
      type: object
      properties:
        name:
          type: string
          description: What it is for.
          maxLength: 100
        scopes:
          type: array
          items:
            enum:
            - read
            - run
            - approve
            - manage
            type: string
          description: No more than those of the token that asks, which are also the
            default.
        subject:
          description: Your id for one of your customers. The token then reaches only
            what is theirs.
          oneOf:
          - type: string
            pattern: ^\w[\w.@:+|=-]*$
            maxLength: 200
          - type: string
            maxLength: 0
        agents:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 300
        expires_at:
          type:
          - string
          - 'null'
          format: date-time
          description: No later than the token that asks.
    ToolCheck:
      additionalProperties: false
      description: A call to a tool that reads. The goal is met if it succeeds, and
        its result holds `contains`.
      properties:
        tool:
          title: Tool
          type: string
        arguments:
          additionalProperties: true
          title: Arguments
          type: object
        contains:
          default: ''
          title: Contains
          type: string
      required:
      - tool
      title: ToolCheck
      type: object
    Total:
      type: object
      properties:
        day:
          type:
          - string
          - 'null'
          format: date
          description: Like task, model, principal and subject, null unless `by` names
            it.
        task:
          type:
          - string
          - 'null'
          description: Its present name, or "NAME (deleted)". Empty for work outside
            tasks.
        task_owner:
          type:
          - string
          - 'null'
          description: It comes with `task`, since two users' tasks may have the same
            name.
        model:
          type:
          - string
          - 'null'
        principal:
          type:
          - string
          - 'null'
        subject:
          type:
          - string
          - 'null'
        calls:
          type: integer
        input_tokens:
          type: integer
        output_tokens:
          type: integer
        cached_tokens:
          type: integer
        cache_hit_rate:
          type:
          - number
          - 'null'
          format: double
          readOnly: true
          description: Cached tokens over input tokens.
        cost:
          type: number
          format: double
          description: US dollars.
        unpriced_calls:
          type: integer
          description: Their cost is not known, and not in cost.
      required:
      - cache_hit_rate
      - cached_tokens
      - calls
      - cost
      - day
      - input_tokens
      - model
      - output_tokens
      - principal
      - subject
      - task
      - task_owner
      - unpriced_calls
    Trial:
      type: object
      properties:
        ok:
          type: boolean
        detail:
          type: string
          description: What was found, or the cause of the failure.
      required:
      - detail
      - ok
    Trigger:
      type: object
      description: A nested object that must be given in full, even within a PATCH.
      properties:
        'on':
          enum:
          - success
          - news
          - error
          - always
          type: string
        task:
          type: string
        input:
          type: object
          additionalProperties: {}
          description: Merged over that task's input.
        files:
          oneOf:
          - type: boolean
          - type: array
            items:
              type: string
          description: 'That task''s run gets a copy of this run''s files: all, or
            those listed.'
      required:
      - 'on'
      - task
    TriggerRequest:
      type: object
      description: A nested object that must be given in full, even within a PATCH.
      properties:
        'on':
          enum:
          - success
          - news
          - error
          - always
          type: string
        task:
          type: string
          minLength: 1
        input:
          type: object
          additionalProperties: {}
          description: Merged over that task's input.
        files:
          oneOf:
          - type: boolean
          - type: array
            items:
              type: string
          description: 'That task''s run gets a copy of this run''s files: all, or
            those listed.'
      required:
      - 'on'
      - task
    UnavailableTool:
      type: object
      properties:
        tool:
          type: string
        reason:
          type: string
      required:
      - reason
      - tool
    Unpacked:
      type: object
      properties:
        stored:
          type: array
          items:
            type: string
        unchanged:
          type: array
          items:
            type: string
        left_out:
          type: array
          items:
            type: string
      required:
      - left_out
      - stored
      - unchanged
    UnreadFile:
      type: object
      properties:
        path:
          type: string
        problem:
          type: string
      required:
      - path
      - problem
    Usage:
      type: object
      properties:
        input_tokens:
          type: integer
        output_tokens:
          type: integer
        cached_tokens:
          type: integer
        cache_hit_rate:
          type:
          - number
          - 'null'
          format: double
          description: Cached tokens over input tokens.
        cost:
          type:
          - number
          - 'null'
          format: double
      required:
      - cache_hit_rate
      - cached_tokens
      - cost
      - input_tokens
      - output_tokens
    User:
      type: object
      properties:
        username:
          type: string
          description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
            only.
          pattern: ^[\w.@+-]+$
          maxLength: 150
        email:
          title: Email address
          oneOf:
          - type: string
            format: email
            maxLength: 254
          - type: string
            maxLength: 0
        is_active:
          type: boolean
          title: Active
          description: Designates whether this user should be treated as active. Unselect
            this instead of deleting accounts.
        is_staff:
          type: boolean
          title: Staff status
          description: Designates whether the user can log into this admin site.
        is_superuser:
          type: boolean
          title: Superuser status
          description: Designates that this user has all permissions without explicitly
            assigning them.
        groups:
          type: array
          items:
            type: string
        permissions:
          type: array
          items:
            type: string
        timezone:
          type: string
        last_login:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
        created_at:
          type: string
          format: date-time
          readOnly: true
      required:
      - created_at
      - last_login
      - username
    UserRequest:
      type: object
      properties:
        username:
          type: string
          minLength: 1
          description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
            only.
          pattern: ^[\w.@+-]+$
          maxLength: 150
        email:
          title: Email address
          oneOf:
          - type: string
            format: email
            maxLength: 254
          - type: string
            maxLength: 0
        password:
          type:
          - string
          - 'null'
          writeOnly: true
          minLength: 1
          description: For the console. Without one, the user can only use tokens.
          maxLength: 1000
        is_active:
          type: boolean
          title: Active
          description: Designates whether this user should be treated as active. Unselect
            this instead of deleting accounts.
        is_staff:
          type: boolean
          title: Staff status
          description: Designates whether the user can log into this admin site.
        is_superuser:
          type: boolean
          title: Superuser status
          description: Designates that this user has all permissions without explicitly
            assigning them.
        groups:
          type: array
          items:
            type: string
            minLength: 1
        permissions:
          type: array
          items:
            type: string
        timezone:
          type: string
          minLength: 1
      required:
      - username
    WatchItem:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        title:
          type: string
          maxLength: 200
        content:
          type:
          - object
          - 'null'
          additionalProperties: {}
          description: Null once past retention.
        status:
          enum:
          - waiting
          - taken
          - postponed
          - done
          - set_aside
          - skipped
          type: string
        run:
          type:
          - string
          - 'null'
          format: uuid
          description: The last that was given it.
        failures:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
          description: Of the runs that it was in.
        error:
          type: string
          description: Why its last run failed.
        seen_at:
          type: string
          format: date-time
      required:
      - content
      - id
      - run
    WatchPreviewRequest:
      type: object
      properties:
        watch:
          type: object
          additionalProperties: {}
          description: As a task takes it.
      required:
      - watch
    WatchedItems:
      type: object
      properties:
        items:
          type: array
          items:
            type: object
            additionalProperties: {}
          description: The newest, oldest first.
      required:
      - items
    Webhook:
      type: object
      description: A nested object that must be given in full, even within a PATCH.
      properties:
        url:
          type: string
          readOnly: true
        signature:
          enum:
          - standard
          - github
          - stripe
          - slack
          - header
          type: string
        header:
          description: Which one holds the secret, if it is sent in a header.
          oneOf:
          - type: string
            pattern: ^[A-Za-z0-9-]+$
            maxLength: 100
          - type: string
            maxLength: 0
        secret:
          type:
          - string
          - 'null'
          description: Made if not given, and shown only then.
        only:
          additionalProperties:
            items: {}
            type: array
          type: object
          description: 'Fields that the payload must match: {"action": ["opened"]}.'
        conversation_field:
          type: string
          description: Each value of it, such as issue.number, has a conversation.
          maxLength: 200
        per_minute:
          type: integer
          maximum: 10000
          minimum: 1
        refused_at:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
          description: Of the last request that was refused with its signature unproven.
        refusal:
          type: string
          readOnly: true
          description: Why that request was refused.
      required:
      - refusal
      - refused_at
      - url
    WebhookRequest:
      type: object
      description: A nested object that must be given in full, even within a PATCH.
      properties:
        signature:
          enum:
          - standard
          - github
          - stripe
          - slack
          - header
          type: string
        header:
          description: Which one holds the secret, if it is sent in a header.
          oneOf:
          - type: string
            pattern: ^[A-Za-z0-9-]+$
            maxLength: 100
          - type: string
            maxLength: 0
        secret:
          type:
          - string
          - 'null'
          minLength: 1
          description: Made if not given, and shown only then.
        only:
          additionalProperties:
            items: {}
            type: array
          type: object
          description: 'Fields that the payload must match: {"action": ["opened"]}.'
        conversation_field:
          type: string
          description: Each value of it, such as issue.number, has a conversation.
          maxLength: 200
        per_minute:
          type: integer
          maximum: 10000
          minimum: 1
    action.Input:
      additionalProperties: false
      properties:
        proposal:
          format: uuid
          title: Proposal
          type: string
        tool:
          title: Tool
          type: string
        corrected_to:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          default: null
          title: Corrected To
        agent:
          default: default
          title: Agent
          type: string
        within:
          items:
            type: string
          title: Within
          type: array
        model:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Model
        instructions:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Instructions
      required:
      - proposal
      - tool
      type: object
    action.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - action
          input:
            $ref: '#/components/schemas/action.Input'
        required:
        - input
        - kind
    action.Result:
      additionalProperties: false
      properties:
        text:
          title: Text
          type: string
      required:
      - text
      type: object
    action.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - action
          input:
            $ref: '#/components/schemas/action.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/action.Result'
            - type: 'null'
        required:
        - input
        - kind
    action.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - action
          input:
            $ref: '#/components/schemas/action.Input'
        required:
        - kind
    action.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - action
          input:
            $ref: '#/components/schemas/action.Input'
        required:
        - kind
    agent.Input:
      additionalProperties: false
      properties:
        agent:
          default: default
          title: Agent
          type: string
        prompt:
          description: What the agent should do.
          title: Prompt
          type: string
        script:
          anyOf:
          - maxLength: 100000
            type: string
          - type: 'null'
          default: null
          description: Python that runs in place of the model, which takes over only
            if that fails.
          title: Script
        model:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: connection/model, in place of the agent's.
          title: Model
        instructions:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: In place of the agent's.
          title: Instructions
        limits:
          $ref: '#/components/schemas/agent.Input.Limits'
          description: No higher than those that the agent sets.
        output_schema:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          default: null
          title: Output Schema
        goal:
          anyOf:
          - $ref: '#/components/schemas/agent.Input.Goal'
          - type: 'null'
          default: null
        expect:
          description: 'What it must do: [{"tool": "NAME", "at_least": 1}]'
          items:
            $ref: '#/components/schemas/agent.Input.Expectation'
          maxItems: 50
          title: Expect
          type: array
        within:
          description: It may do only what these agents may too.
          items:
            type: string
          maxItems: 10
          title: Within
          type: array
      required:
      - prompt
      type: object
    agent.Input.Expectation:
      additionalProperties: false
      properties:
        tool:
          title: Tool
          type: string
        at_least:
          default: 1
          description: Calls that succeeded.
          maximum: 100000
          minimum: 1
          title: At Least
          type: integer
      required:
      - tool
      type: object
    agent.Input.Goal:
      additionalProperties: false
      properties:
        text:
          maxLength: 2000
          title: Text
          type: string
        check:
          anyOf:
          - type: string
          - $ref: '#/components/schemas/agent.Input.ToolCheck'
          - type: 'null'
          default: null
          description: 'A shell command, or {"tool": …, "arguments": …, "contains":
            …}.'
          title: Check
        rounds:
          default: 3
          maximum: 20
          minimum: 1
          title: Rounds
          type: integer
      required:
      - text
      type: object
    agent.Input.Limits:
      additionalProperties: false
      properties:
        steps:
          default: 50
          description: Model replies in one run.
          maximum: 10000
          minimum: 1
          title: Steps
          type: integer
        tokens:
          anyOf:
          - maximum: 1000000000000000
            minimum: 1
            type: integer
          - type: 'null'
          default: 5000000
          description: In and out.
          title: Tokens
        cost:
          anyOf:
          - exclusiveMinimum: 0
            maximum: 1000000
            type: number
          - type: 'null'
          default: null
          description: US dollars.
          title: Cost
        seconds:
          anyOf:
          - exclusiveMinimum: 0
            maximum: 1000000000
            type: number
          - type: 'null'
          default: null
          description: In model calls and tools.
          title: Seconds
        model_call_seconds:
          default: 3600
          description: One reply.
          exclusiveMinimum: 0
          maximum: 86400
          title: Model Call Seconds
          type: number
        model_silence_seconds:
          default: 300
          description: With nothing from the model's server.
          exclusiveMinimum: 0
          maximum: 86400
          title: Model Silence Seconds
          type: number
        outage_seconds:
          default: 1800
          description: An unattended run's wait for its provider.
          maximum: 86400
          minimum: 0
          title: Outage Seconds
          type: number
      type: object
    agent.Input.ToolCheck:
      additionalProperties: false
      description: A call to a tool that reads. The goal is met if it succeeds, and
        its result holds `contains`.
      properties:
        tool:
          title: Tool
          type: string
        arguments:
          additionalProperties: true
          title: Arguments
          type: object
        contains:
          default: ''
          title: Contains
          type: string
      required:
      - tool
      type: object
    agent.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - agent
          input:
            $ref: '#/components/schemas/agent.Input'
        required:
        - input
        - kind
    agent.Result:
      additionalProperties: false
      properties:
        text:
          title: Text
          type: string
        tool_calls:
          items:
            $ref: '#/components/schemas/agent.Result.ToolUse'
          title: Tool Calls
          type: array
        output:
          default: null
          title: Output
        cut_short:
          default: false
          title: Cut Short
          type: boolean
      required:
      - text
      - tool_calls
      type: object
    agent.Result.ToolUse:
      additionalProperties: false
      properties:
        tool:
          title: Tool
          type: string
        ok:
          title: Ok
          type: boolean
      required:
      - tool
      - ok
      type: object
    agent.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - agent
          input:
            $ref: '#/components/schemas/agent.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/agent.Result'
            - type: 'null'
        required:
        - input
        - kind
    agent.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - agent
          input:
            $ref: '#/components/schemas/agent.Input'
        required:
        - kind
    agent.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - agent
          input:
            $ref: '#/components/schemas/agent.Input'
        required:
        - kind
    agent_cli.Input:
      additionalProperties: false
      properties:
        cli:
          enum:
          - claude
          - codex
          - gemini
          title: Cli
          type: string
        prompt:
          title: Prompt
          type: string
        cwd:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: By default the home folder of the worker's user.
          title: Cwd
        timeout:
          anyOf:
          - exclusiveMinimum: 0
            maximum: 2592000
            type: number
          - type: 'null'
          default: null
          description: 600 by default. The task's holds too.
          title: Timeout
        extra_args:
          description: Only flags that the operator allows.
          items:
            maxLength: 30000
            type: string
          title: Extra Args
          type: array
        edit:
          default: false
          description: Whether it may change files in its folder.
          title: Edit
          type: boolean
      required:
      - cli
      - prompt
      type: object
    agent_cli.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - agent_cli
          input:
            $ref: '#/components/schemas/agent_cli.Input'
        required:
        - input
        - kind
    agent_cli.Result:
      additionalProperties: false
      properties:
        text:
          title: Text
          type: string
        model:
          anyOf:
          - type: string
          - type: 'null'
          title: Model
        tool_calls:
          items:
            $ref: '#/components/schemas/agent_cli.Result.ToolCall'
          title: Tool Calls
          type: array
      required:
      - text
      - model
      - tool_calls
      type: object
    agent_cli.Result.ToolCall:
      additionalProperties: false
      properties:
        tool:
          title: Tool
          type: string
        ok:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          title: Ok
      required:
      - tool
      type: object
    agent_cli.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - agent_cli
          input:
            $ref: '#/components/schemas/agent_cli.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/agent_cli.Result'
            - type: 'null'
        required:
        - input
        - kind
    agent_cli.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - agent_cli
          input:
            $ref: '#/components/schemas/agent_cli.Input'
        required:
        - kind
    agent_cli.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - agent_cli
          input:
            $ref: '#/components/schemas/agent_cli.Input'
        required:
        - kind
    await_proposals.Input:
      additionalProperties: false
      properties:
        proposals:
          items:
            format: uuid
            type: string
          title: Proposals
          type: array
      required:
      - proposals
      type: object
    await_proposals.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - await_proposals
          input:
            $ref: '#/components/schemas/await_proposals.Input'
        required:
        - input
        - kind
    await_proposals.Result:
      additionalProperties: false
      properties:
        run:
          format: uuid
          title: Run
          type: string
      required:
      - run
      type: object
    await_proposals.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - await_proposals
          input:
            $ref: '#/components/schemas/await_proposals.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/await_proposals.Result'
            - type: 'null'
        required:
        - input
        - kind
    await_proposals.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - await_proposals
          input:
            $ref: '#/components/schemas/await_proposals.Input'
        required:
        - kind
    await_proposals.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - await_proposals
          input:
            $ref: '#/components/schemas/await_proposals.Input'
        required:
        - kind
    batch.Input:
      additionalProperties: false
      properties:
        model:
          title: Model
          type: string
      required:
      - model
      type: object
    batch.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - batch
          input:
            $ref: '#/components/schemas/batch.Input'
        required:
        - input
        - kind
    batch.Result:
      additionalProperties: false
      properties:
        provider_ids:
          items:
            type: string
          title: Provider Ids
          type: array
      required:
      - provider_ids
      type: object
    batch.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - batch
          input:
            $ref: '#/components/schemas/batch.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/batch.Result'
            - type: 'null'
        required:
        - input
        - kind
    batch.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - batch
          input:
            $ref: '#/components/schemas/batch.Input'
        required:
        - kind
    batch.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - batch
          input:
            $ref: '#/components/schemas/batch.Input'
        required:
        - kind
    calendar.Settings:
      properties:
        username:
          default: ''
          description: For CalDAV. An ICS address needs none, and can only be read.
          maxLength: 200
          pattern: ^[^:\x00-\x1f]*$
          title: User name
          type: string
        calendar:
          default: ''
          description: If the CalDAV account has several. The test lists them.
          maxLength: 100
          title: Calendar's name
          type: string
        address:
          default: ''
          description: It shows which invitations you have declined. By default, the
            user name.
          maxLength: 254
          title: Your mail address
          type: string
      type: object
    command.Input:
      additionalProperties: false
      properties:
        argv:
          description: The program and its arguments. No shell reads them.
          items:
            maxLength: 30000
            type: string
          minItems: 1
          title: Argv
          type: array
        timeout:
          anyOf:
          - exclusiveMinimum: 0
            maximum: 2592000
            type: number
          - type: 'null'
          default: null
          description: 300 by default. The task's holds too.
          title: Timeout
        env:
          patternProperties:
            ^[^=]+$:
              maxLength: 30000
              type: string
          propertyNames:
            maxLength: 1000
          title: Env
          type: object
        cwd:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: By default the home folder of the worker's user.
          title: Cwd
      required:
      - argv
      type: object
    command.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - command
          input:
            $ref: '#/components/schemas/command.Input'
        required:
        - input
        - kind
    command.Result:
      additionalProperties: false
      properties:
        exit_code:
          anyOf:
          - type: integer
          - type: 'null'
          title: Exit Code
        stdout:
          title: Stdout
          type: string
        stderr:
          title: Stderr
          type: string
      required:
      - exit_code
      - stdout
      - stderr
      type: object
    command.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - command
          input:
            $ref: '#/components/schemas/command.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/command.Result'
            - type: 'null'
        required:
        - input
        - kind
    command.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - command
          input:
            $ref: '#/components/schemas/command.Input'
        required:
        - kind
    command.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - command
          input:
            $ref: '#/components/schemas/command.Input'
        required:
        - kind
    compile.Input:
      additionalProperties: false
      properties:
        task:
          title: Task
          type: string
        revision:
          description: Of the task, when it was started.
          title: Revision
          type: integer
        runs:
          description: Those that the script is proved on, newest first.
          items:
            format: uuid
            type: string
          title: Runs
          type: array
        held_out:
          description: Those of them that its writer is not shown.
          items:
            format: uuid
            type: string
          title: Held Out
          type: array
      required:
      - task
      - revision
      - runs
      - held_out
      type: object
    compile.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - compile
          input:
            $ref: '#/components/schemas/compile.Input'
        required:
        - input
        - kind
    compile.Result:
      additionalProperties: false
      properties:
        script:
          title: Script
          type: string
        proved:
          title: Proved
          type: boolean
        price:
          $ref: '#/components/schemas/compile.Result.Price'
        comparisons:
          items:
            $ref: '#/components/schemas/compile.Result.Comparison'
          title: Comparisons
          type: array
      required:
      - script
      - proved
      - price
      - comparisons
      type: object
    compile.Result.Calls:
      additionalProperties: false
      properties:
        same:
          default: []
          items:
            $ref: '#/components/schemas/compile.Result.ComparedCall'
          title: Same
          type: array
        missing:
          default: []
          description: Granted or approved then, and not made now.
          items:
            $ref: '#/components/schemas/compile.Result.ComparedCall'
          title: Missing
          type: array
        new:
          default: []
          items:
            $ref: '#/components/schemas/compile.Result.ComparedCall'
          title: New
          type: array
        refused:
          default: []
          description: Made now, though a person has refused them.
          items:
            $ref: '#/components/schemas/compile.Result.ComparedCall'
          title: Refused
          type: array
        dropped:
          default: []
          description: Not made now, and refused, unanswered or failed then.
          items:
            $ref: '#/components/schemas/compile.Result.ComparedCall'
          title: Dropped
          type: array
      type: object
    compile.Result.ComparedCall:
      additionalProperties: false
      properties:
        tool:
          title: Tool
          type: string
        arguments:
          title: Arguments
        title:
          default: ''
          title: Title
          type: string
        then:
          anyOf:
          - enum:
            - granted
            - approved
            - corrected
            - refused
            - unanswered
            - failed
            - recorded
            type: string
          - type: 'null'
          default: null
          description: What became of it in the past.
          title: Then
        reason:
          default: ''
          description: That a person gave with their answer.
          title: Reason
          type: string
        arguments_then:
          default: null
          description: If its free text was worded differently.
          title: Arguments Then
      required:
      - tool
      - arguments
      type: object
    compile.Result.Comparison:
      additionalProperties: false
      properties:
        old:
          $ref: '#/components/schemas/compile.Result.Side'
        new:
          $ref: '#/components/schemas/compile.Result.Side'
        replayed_reads:
          description: Those that got the stored result. The others were made anew.
          title: Replayed Reads
          type: integer
        calls:
          $ref: '#/components/schemas/compile.Result.Calls'
          description: Those that change something.
        unstored_reads:
          description: In a proof, those that the past run did not make.
          items:
            $ref: '#/components/schemas/compile.Result.ComparedCall'
          title: Unstored Reads
          type: array
        handed_over:
          anyOf:
          - type: string
          - type: 'null'
          description: Why its script stopped, if it did.
          title: Handed Over
        verdict:
          enum:
          - same
          - different
          - handed_over
          - regressed
          - skipped
          title: Verdict
          type: string
        held_out:
          default: false
          description: A script's writer was not shown this run.
          title: Held Out
          type: boolean
        faults:
          default: []
          description: Why it does not prove the script.
          items:
            type: string
          title: Faults
          type: array
      required:
      - old
      - new
      - replayed_reads
      - calls
      - unstored_reads
      - handed_over
      - verdict
      type: object
    compile.Result.Price:
      additionalProperties: false
      description: The averages for one run.
      properties:
        old_tokens:
          title: Old Tokens
          type: integer
        new_tokens:
          title: New Tokens
          type: integer
        old_cost:
          anyOf:
          - type: number
          - type: 'null'
          title: Old Cost
        new_cost:
          anyOf:
          - type: number
          - type: 'null'
          title: New Cost
        saving:
          anyOf:
          - type: number
          - type: 'null'
          description: The share of the cost or, with no prices, of the tokens.
          title: Saving
      required:
      - old_tokens
      - new_tokens
      - old_cost
      - new_cost
      - saving
      type: object
    compile.Result.Receipt:
      properties:
        done:
          items:
            $ref: '#/components/schemas/compile.Result.ReceiptLine'
          title: Done
          type: array
        proposed:
          items:
            $ref: '#/components/schemas/compile.Result.ReceiptLine'
          title: Proposed
          type: array
        refused:
          items:
            $ref: '#/components/schemas/compile.Result.ReceiptLine'
          title: Refused
          type: array
        failed:
          items:
            $ref: '#/components/schemas/compile.Result.ReceiptLine'
          title: Failed
          type: array
        unknown:
          items:
            $ref: '#/components/schemas/compile.Result.ReceiptLine'
          title: Unknown
          type: array
        would_do:
          items:
            $ref: '#/components/schemas/compile.Result.ReceiptLine'
          title: Would Do
          type: array
        hosts:
          description: Those that its commands in the sandbox reached.
          items:
            type: string
          title: Hosts
          type: array
      required:
      - done
      - proposed
      - refused
      - failed
      - unknown
      - would_do
      - hosts
      type: object
    compile.Result.ReceiptLine:
      properties:
        tool:
          title: Tool
          type: string
        effect:
          anyOf:
          - enum:
            - read
            - local
            - mutate
            - destructive
            type: string
          - type: 'null'
          description: Null for a tool that does not exist, or an agent CLI's.
          title: Effect
        count:
          title: Count
          type: integer
      required:
      - tool
      - effect
      - count
      type: object
    compile.Result.Side:
      additionalProperties: false
      properties:
        run:
          format: uuid
          title: Run
          type: string
        status:
          title: Status
          type: string
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        answer:
          title: Answer
          type: string
        receipt:
          $ref: '#/components/schemas/compile.Result.Receipt'
        steps:
          description: Model calls, with those of its jobs.
          title: Steps
          type: integer
        tokens:
          title: Tokens
          type: integer
        cost:
          anyOf:
          - type: number
          - type: 'null'
          title: Cost
      required:
      - run
      - status
      - error
      - answer
      - receipt
      - steps
      - tokens
      - cost
      type: object
    compile.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - compile
          input:
            $ref: '#/components/schemas/compile.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/compile.Result'
            - type: 'null'
        required:
        - input
        - kind
    compile.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - compile
          input:
            $ref: '#/components/schemas/compile.Input'
        required:
        - kind
    compile.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - compile
          input:
            $ref: '#/components/schemas/compile.Input'
        required:
        - kind
    completion.Input:
      additionalProperties: false
      properties:
        prompt:
          title: Prompt
          type: string
        agent:
          default: default
          description: Its limits apply, and its model unless `helper` has one.
          title: Agent
          type: string
      required:
      - prompt
      type: object
    completion.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - completion
          input:
            $ref: '#/components/schemas/completion.Input'
        required:
        - input
        - kind
    completion.Result:
      additionalProperties: false
      properties:
        text:
          title: Text
          type: string
        cut_short:
          title: Cut Short
          type: boolean
      required:
      - text
      - cut_short
      type: object
    completion.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - completion
          input:
            $ref: '#/components/schemas/completion.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/completion.Result'
            - type: 'null'
        required:
        - input
        - kind
    completion.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - completion
          input:
            $ref: '#/components/schemas/completion.Input'
        required:
        - kind
    completion.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - completion
          input:
            $ref: '#/components/schemas/completion.Input'
        required:
        - kind
    demo.Input:
      additionalProperties: false
      properties:
        title:
          maxLength: 200
          title: Title
          type: string
        brief:
          description: What the page must show and do, with any data. Its maker sees
            nothing else.
          title: Brief
          type: string
      required:
      - title
      - brief
      type: object
    demo.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - demo
          input:
            $ref: '#/components/schemas/demo.Input'
        required:
        - input
        - kind
    demo.Result:
      additionalProperties: false
      properties:
        title:
          title: Title
          type: string
        html:
          title: Html
          type: string
        tested:
          title: Tested
          type: boolean
        notes:
          title: Notes
          type: string
        path:
          title: Path
          type: string
      required:
      - title
      - html
      - tested
      - notes
      - path
      type: object
    demo.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - demo
          input:
            $ref: '#/components/schemas/demo.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/demo.Result'
            - type: 'null'
        required:
        - input
        - kind
    demo.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - demo
          input:
            $ref: '#/components/schemas/demo.Input'
        required:
        - kind
    demo.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - demo
          input:
            $ref: '#/components/schemas/demo.Input'
        required:
        - kind
    git.Settings:
      properties:
        forge:
          default: auto
          description: Whose API opens them. auto knows github.com, gitlab.com, gitea.com
            and codeberg.org.
          enum:
          - auto
          - github
          - gitlab
          - gitea
          - none
          title: Pull requests
          type: string
        api_url:
          default: ''
          description: Only if it is not in the usual place.
          maxLength: 500
          title: API address
          type: string
        username:
          default: x-access-token
          description: Sent with the token. GitHub, GitLab and Gitea take any.
          maxLength: 200
          pattern: ^[^:\n]+$
          title: User name
          type: string
        author_name:
          default: Nightcrew
          description: Of the commits.
          maxLength: 200
          pattern: ^[^<>\n]*\w[^<>\n]*$
          title: Author's name
          type: string
        author_email:
          default: nightcrew@localhost
          description: Of the commits.
          maxLength: 200
          pattern: ^[^<>\n]*\w[^<>\n]*$
          title: Author's email
          type: string
        ci_paths:
          description: Files or folders, such as deploy/*.sh, whose change always
            needs a person.
          items:
            maxLength: 200
            minLength: 1
            type: string
          maxItems: 100
          title: Further CI paths
          type: array
      type: object
    http.Settings:
      properties:
        openapi:
          default: ''
          description: Its address, as JSON or YAML. With it, the model can find the
            API's operations.
          maxLength: 1000
          title: OpenAPI description
          type: string
        effects:
          additionalProperties:
            enum:
            - read
            - mutate
            - destructive
            type: string
          description: Where the method misleads, as in POST /search=read and POST
            /*/purge=destructive.
          maxProperties: 200
          title: Effects
          type: object
      type: object
    index.Input:
      additionalProperties: false
      properties:
        collection:
          format: uuid
          title: Collection
          type: string
        retry:
          default: false
          description: Read again the files that had a problem.
          title: Retry
          type: boolean
      required:
      - collection
      type: object
    index.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - index
          input:
            $ref: '#/components/schemas/index.Input'
        required:
        - input
        - kind
    index.Result:
      additionalProperties: false
      properties:
        files:
          title: Files
          type: integer
        problems:
          description: The files that could not be read whole. The collection says
            why.
          title: Problems
          type: integer
      required:
      - files
      - problems
      type: object
    index.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - index
          input:
            $ref: '#/components/schemas/index.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/index.Result'
            - type: 'null'
        required:
        - input
        - kind
    index.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - index
          input:
            $ref: '#/components/schemas/index.Input'
        required:
        - kind
    index.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - index
          input:
            $ref: '#/components/schemas/index.Input'
        required:
        - kind
    mail.Settings:
      properties:
        address:
          description: Mail is sent from it. It is also the login, unless a URL has
            USER@.
          title: Mail address
          type: string
        smtp_url:
          default: ''
          description: smtps://HOST, or smtp://HOST for STARTTLS. Without it nothing
            is sent.
          maxLength: 500
          title: SMTP URL
          type: string
        sender_name:
          default: ''
          description: Recipients see it beside the address.
          maxLength: 100
          title: Sender's name
          type: string
      required:
      - address
      type: object
    map.Input:
      additionalProperties: false
      properties:
        kind:
          description: The job that each child does, such as agent.
          title: Kind
          type: string
        input:
          additionalProperties: true
          description: What all children share.
          title: Input
          type: object
        file:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: A CSV, JSON Lines or Excel file in its workspace.
          title: File
        sheet:
          anyOf:
          - maxLength: 200
            type: string
          - type: 'null'
          default: null
          description: A workbook's first, by default.
          title: Sheet
        workbook:
          default: false
          description: Write results.xlsx even if the file is no workbook.
          title: Workbook
          type: boolean
        inputs:
          anyOf:
          - items:
              additionalProperties: true
              type: object
            maxItems: 10000
            type: array
          - type: 'null'
          default: null
          description: Or a list, each of which is merged over input.
          title: Inputs
        at_once:
          anyOf:
          - maximum: 1000
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: 5 by default, or 1,000 with due_by.
          title: At Once
        limits:
          $ref: '#/components/schemas/map.Input.MapLimits'
          description: For all children together.
        due_by:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          description: Until shortly before it, model calls go in batches, at half
            price.
          title: Due By
      required:
      - kind
      type: object
    map.Input.MapLimits:
      additionalProperties: false
      properties:
        tokens:
          anyOf:
          - maximum: 1000000000000000
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: By default 50,000 an item, and 5 million at least.
          title: Tokens
        cost:
          anyOf:
          - exclusiveMinimum: 0
            maximum: 1000000
            type: number
          - type: 'null'
          default: null
          description: US dollars.
          title: Cost
      type: object
    map.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - map
          input:
            $ref: '#/components/schemas/map.Input'
        required:
        - input
        - kind
    map.Result:
      additionalProperties: false
      properties:
        succeeded:
          title: Succeeded
          type: integer
        failed:
          title: Failed
          type: integer
      required:
      - succeeded
      - failed
      type: object
    map.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - map
          input:
            $ref: '#/components/schemas/map.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/map.Result'
            - type: 'null'
        required:
        - input
        - kind
    map.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - map
          input:
            $ref: '#/components/schemas/map.Input'
        required:
        - kind
    map.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - map
          input:
            $ref: '#/components/schemas/map.Input'
        required:
        - kind
    map_results.Input:
      additionalProperties: false
      properties:
        map:
          format: uuid
          title: Map
          type: string
      required:
      - map
      type: object
    map_results.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - map_results
          input:
            $ref: '#/components/schemas/map_results.Input'
        required:
        - input
        - kind
    map_results.Result:
      additionalProperties: false
      properties: {}
      type: object
    map_results.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - map_results
          input:
            $ref: '#/components/schemas/map_results.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/map_results.Result'
            - type: 'null'
        required:
        - input
        - kind
    map_results.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - map_results
          input:
            $ref: '#/components/schemas/map_results.Input'
        required:
        - kind
    map_results.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - map_results
          input:
            $ref: '#/components/schemas/map_results.Input'
        required:
        - kind
    mcp_tool.Input:
      additionalProperties: false
      properties:
        server:
          title: Server
          type: string
        tool:
          title: Tool
          type: string
        arguments:
          additionalProperties: true
          title: Arguments
          type: object
        timeout:
          anyOf:
          - exclusiveMinimum: 0
            maximum: 2592000
            type: number
          - type: 'null'
          default: null
          description: 300 by default. The task's holds too.
          title: Timeout
      required:
      - server
      - tool
      type: object
    mcp_tool.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - mcp_tool
          input:
            $ref: '#/components/schemas/mcp_tool.Input'
        required:
        - input
        - kind
    mcp_tool.Result:
      additionalProperties: false
      properties:
        text:
          title: Text
          type: string
        structured:
          default: null
          title: Structured
      required:
      - text
      type: object
    mcp_tool.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - mcp_tool
          input:
            $ref: '#/components/schemas/mcp_tool.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/mcp_tool.Result'
            - type: 'null'
        required:
        - input
        - kind
    mcp_tool.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - mcp_tool
          input:
            $ref: '#/components/schemas/mcp_tool.Input'
        required:
        - kind
    mcp_tool.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - mcp_tool
          input:
            $ref: '#/components/schemas/mcp_tool.Input'
        required:
        - kind
    notification.Input:
      additionalProperties: false
      properties:
        destination:
          title: Destination
          type: integer
        run:
          format: uuid
          title: Run
          type: string
        type:
          enum:
          - run.succeeded
          - run.failed
          - run.aborted
          - task.paused
          - task.at_ceiling
          - task.overdue
          - task.recovered
          - question.opened
          - action.failed
          - item.set_aside
          title: Type
          type: string
        question:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          default: null
          title: Question
        message:
          anyOf:
          - format: uuid
            type: string
          - type: 'null'
          default: null
          title: Message
      required:
      - destination
      - run
      - type
      type: object
    notification.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - notification
          input:
            $ref: '#/components/schemas/notification.Input'
        required:
        - input
        - kind
    notification.Result:
      additionalProperties: false
      properties:
        to:
          title: To
          type: string
      required:
      - to
      type: object
    notification.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - notification
          input:
            $ref: '#/components/schemas/notification.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/notification.Result'
            - type: 'null'
        required:
        - input
        - kind
    notification.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - notification
          input:
            $ref: '#/components/schemas/notification.Input'
        required:
        - kind
    notification.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - notification
          input:
            $ref: '#/components/schemas/notification.Input'
        required:
        - kind
    pdf.Input:
      additionalProperties: false
      properties:
        path:
          description: In the workspace, a collection or a skill, or an http(s) address.
          title: Path
          type: string
        question:
          description: In full. The reader sees nothing else.
          title: Question
          type: string
      required:
      - path
      - question
      type: object
    pdf.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - pdf
          input:
            $ref: '#/components/schemas/pdf.Input'
        required:
        - input
        - kind
    pdf.Result:
      additionalProperties: false
      properties:
        brief:
          title: Brief
          type: string
        pages_read:
          description: Given to the model, as text or as an image. From 1.
          items:
            type: integer
          title: Pages Read
          type: array
        pages_consulted:
          description: Those, and the hits of its searches.
          items:
            type: integer
          title: Pages Consulted
          type: array
        cut_short:
          title: Cut Short
          type: boolean
      required:
      - brief
      - pages_read
      - pages_consulted
      - cut_short
      type: object
    pdf.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - pdf
          input:
            $ref: '#/components/schemas/pdf.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/pdf.Result'
            - type: 'null'
        required:
        - input
        - kind
    pdf.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - pdf
          input:
            $ref: '#/components/schemas/pdf.Input'
        required:
        - kind
    pdf.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - pdf
          input:
            $ref: '#/components/schemas/pdf.Input'
        required:
        - kind
    prompt.Input:
      additionalProperties: false
      properties:
        wish:
          description: What you want, in your own words.
          maxLength: 10000
          title: Wish
          type: string
        draft:
          anyOf:
          - maxLength: 20000
            type: string
          - type: 'null'
          default: null
          description: Its specifics are kept.
          title: Draft
        agent:
          default: default
          description: The agent that will be given the prompt.
          title: Agent
          type: string
        cli:
          anyOf:
          - enum:
            - claude
            - codex
            - gemini
            type: string
          - type: 'null'
          default: null
          description: An agent CLI on the host, in place of the helper model.
          title: Cli
      required:
      - wish
      type: object
    prompt.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - prompt
          input:
            $ref: '#/components/schemas/prompt.Input'
        required:
        - input
        - kind
    prompt.Result:
      additionalProperties: false
      properties:
        text:
          title: Text
          type: string
      required:
      - text
      type: object
    prompt.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - prompt
          input:
            $ref: '#/components/schemas/prompt.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/prompt.Result'
            - type: 'null'
        required:
        - input
        - kind
    prompt.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - prompt
          input:
            $ref: '#/components/schemas/prompt.Input'
        required:
        - kind
    prompt.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - prompt
          input:
            $ref: '#/components/schemas/prompt.Input'
        required:
        - kind
    rehearsal.Input:
      additionalProperties: false
      properties:
        task:
          title: Task
          type: string
        input:
          additionalProperties: true
          description: What is changed.
          title: Input
          type: object
        runs:
          description: Those that are rehearsed, newest first.
          items:
            format: uuid
            type: string
          title: Runs
          type: array
        revision:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          description: Of the task, when it was started.
          title: Revision
      required:
      - task
      - input
      - runs
      type: object
    rehearsal.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - rehearsal
          input:
            $ref: '#/components/schemas/rehearsal.Input'
        required:
        - input
        - kind
    rehearsal.Result:
      additionalProperties: false
      properties:
        verdict:
          description: The worst of its comparisons'.
          enum:
          - same
          - different
          - handed_over
          - regressed
          - skipped
          title: Verdict
          type: string
        price:
          $ref: '#/components/schemas/rehearsal.Result.Price'
        comparisons:
          items:
            $ref: '#/components/schemas/rehearsal.Result.Comparison'
          title: Comparisons
          type: array
      required:
      - verdict
      - price
      - comparisons
      type: object
    rehearsal.Result.Calls:
      additionalProperties: false
      properties:
        same:
          default: []
          items:
            $ref: '#/components/schemas/rehearsal.Result.ComparedCall'
          title: Same
          type: array
        missing:
          default: []
          description: Granted or approved then, and not made now.
          items:
            $ref: '#/components/schemas/rehearsal.Result.ComparedCall'
          title: Missing
          type: array
        new:
          default: []
          items:
            $ref: '#/components/schemas/rehearsal.Result.ComparedCall'
          title: New
          type: array
        refused:
          default: []
          description: Made now, though a person has refused them.
          items:
            $ref: '#/components/schemas/rehearsal.Result.ComparedCall'
          title: Refused
          type: array
        dropped:
          default: []
          description: Not made now, and refused, unanswered or failed then.
          items:
            $ref: '#/components/schemas/rehearsal.Result.ComparedCall'
          title: Dropped
          type: array
      type: object
    rehearsal.Result.ComparedCall:
      additionalProperties: false
      properties:
        tool:
          title: Tool
          type: string
        arguments:
          title: Arguments
        title:
          default: ''
          title: Title
          type: string
        then:
          anyOf:
          - enum:
            - granted
            - approved
            - corrected
            - refused
            - unanswered
            - failed
            - recorded
            type: string
          - type: 'null'
          default: null
          description: What became of it in the past.
          title: Then
        reason:
          default: ''
          description: That a person gave with their answer.
          title: Reason
          type: string
        arguments_then:
          default: null
          description: If its free text was worded differently.
          title: Arguments Then
      required:
      - tool
      - arguments
      type: object
    rehearsal.Result.Comparison:
      additionalProperties: false
      properties:
        old:
          $ref: '#/components/schemas/rehearsal.Result.Side'
        new:
          $ref: '#/components/schemas/rehearsal.Result.Side'
        replayed_reads:
          description: Those that got the stored result. The others were made anew.
          title: Replayed Reads
          type: integer
        calls:
          $ref: '#/components/schemas/rehearsal.Result.Calls'
          description: Those that change something.
        unstored_reads:
          description: In a proof, those that the past run did not make.
          items:
            $ref: '#/components/schemas/rehearsal.Result.ComparedCall'
          title: Unstored Reads
          type: array
        handed_over:
          anyOf:
          - type: string
          - type: 'null'
          description: Why its script stopped, if it did.
          title: Handed Over
        verdict:
          enum:
          - same
          - different
          - handed_over
          - regressed
          - skipped
          title: Verdict
          type: string
        held_out:
          default: false
          description: A script's writer was not shown this run.
          title: Held Out
          type: boolean
        faults:
          default: []
          description: Why it does not prove the script.
          items:
            type: string
          title: Faults
          type: array
      required:
      - old
      - new
      - replayed_reads
      - calls
      - unstored_reads
      - handed_over
      - verdict
      type: object
    rehearsal.Result.Price:
      additionalProperties: false
      description: The averages for one run.
      properties:
        old_tokens:
          title: Old Tokens
          type: integer
        new_tokens:
          title: New Tokens
          type: integer
        old_cost:
          anyOf:
          - type: number
          - type: 'null'
          title: Old Cost
        new_cost:
          anyOf:
          - type: number
          - type: 'null'
          title: New Cost
        saving:
          anyOf:
          - type: number
          - type: 'null'
          description: The share of the cost or, with no prices, of the tokens.
          title: Saving
      required:
      - old_tokens
      - new_tokens
      - old_cost
      - new_cost
      - saving
      type: object
    rehearsal.Result.Receipt:
      properties:
        done:
          items:
            $ref: '#/components/schemas/rehearsal.Result.ReceiptLine'
          title: Done
          type: array
        proposed:
          items:
            $ref: '#/components/schemas/rehearsal.Result.ReceiptLine'
          title: Proposed
          type: array
        refused:
          items:
            $ref: '#/components/schemas/rehearsal.Result.ReceiptLine'
          title: Refused
          type: array
        failed:
          items:
            $ref: '#/components/schemas/rehearsal.Result.ReceiptLine'
          title: Failed
          type: array
        unknown:
          items:
            $ref: '#/components/schemas/rehearsal.Result.ReceiptLine'
          title: Unknown
          type: array
        would_do:
          items:
            $ref: '#/components/schemas/rehearsal.Result.ReceiptLine'
          title: Would Do
          type: array
        hosts:
          description: Those that its commands in the sandbox reached.
          items:
            type: string
          title: Hosts
          type: array
      required:
      - done
      - proposed
      - refused
      - failed
      - unknown
      - would_do
      - hosts
      type: object
    rehearsal.Result.ReceiptLine:
      properties:
        tool:
          title: Tool
          type: string
        effect:
          anyOf:
          - enum:
            - read
            - local
            - mutate
            - destructive
            type: string
          - type: 'null'
          description: Null for a tool that does not exist, or an agent CLI's.
          title: Effect
        count:
          title: Count
          type: integer
      required:
      - tool
      - effect
      - count
      type: object
    rehearsal.Result.Side:
      additionalProperties: false
      properties:
        run:
          format: uuid
          title: Run
          type: string
        status:
          title: Status
          type: string
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        answer:
          title: Answer
          type: string
        receipt:
          $ref: '#/components/schemas/rehearsal.Result.Receipt'
        steps:
          description: Model calls, with those of its jobs.
          title: Steps
          type: integer
        tokens:
          title: Tokens
          type: integer
        cost:
          anyOf:
          - type: number
          - type: 'null'
          title: Cost
      required:
      - run
      - status
      - error
      - answer
      - receipt
      - steps
      - tokens
      - cost
      type: object
    rehearsal.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - rehearsal
          input:
            $ref: '#/components/schemas/rehearsal.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/rehearsal.Result'
            - type: 'null'
        required:
        - input
        - kind
    rehearsal.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - rehearsal
          input:
            $ref: '#/components/schemas/rehearsal.Input'
        required:
        - kind
    rehearsal.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - rehearsal
          input:
            $ref: '#/components/schemas/rehearsal.Input'
        required:
        - kind
    reply.Input:
      additionalProperties: false
      properties:
        channel:
          title: Channel
          type: string
        pairing:
          title: Pairing
          type: integer
        address:
          title: Address
          type: string
        thread:
          default: ''
          title: Thread
          type: string
        text:
          title: Text
          type: string
        is_markdown:
          default: false
          title: Is Markdown
          type: boolean
        buttons:
          items:
            maxItems: 2
            minItems: 2
            prefixItems:
            - type: string
            - type: string
            type: array
          title: Buttons
          type: array
        silent:
          default: false
          title: Silent
          type: boolean
        workspace:
          anyOf:
          - format: uuid
            type: string
          - type: 'null'
          default: null
          title: Workspace
        files:
          items:
            type: string
          title: Files
          type: array
      required:
      - channel
      - pairing
      - address
      - text
      type: object
    reply.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - reply
          input:
            $ref: '#/components/schemas/reply.Input'
        required:
        - input
        - kind
    reply.Result:
      additionalProperties: false
      properties:
        parts:
          title: Parts
          type: integer
      required:
      - parts
      type: object
    reply.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - reply
          input:
            $ref: '#/components/schemas/reply.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/reply.Result'
            - type: 'null'
        required:
        - input
        - kind
    reply.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - reply
          input:
            $ref: '#/components/schemas/reply.Input'
        required:
        - kind
    reply.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - reply
          input:
            $ref: '#/components/schemas/reply.Input'
        required:
        - kind
    research.Input:
      additionalProperties: false
      properties:
        question:
          description: What to find out, in full.
          title: Question
          type: string
        context:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: The researcher sees nothing else.
          title: Context
      required:
      - question
      type: object
    research.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - research
          input:
            $ref: '#/components/schemas/research.Input'
        required:
        - input
        - kind
    research.Result:
      additionalProperties: false
      properties:
        brief:
          title: Brief
          type: string
        sources:
          description: What it opened and links to or, with no such link, opened.
          items:
            $ref: '#/components/schemas/research.Result.Source'
          title: Sources
          type: array
        unopened:
          description: The brief's links that it never opened.
          items:
            type: string
          title: Unopened
          type: array
        cut_short:
          title: Cut Short
          type: boolean
      required:
      - brief
      - sources
      - unopened
      - cut_short
      type: object
    research.Result.Source:
      additionalProperties: false
      properties:
        url:
          title: Url
          type: string
        title:
          title: Title
          type: string
      required:
      - url
      - title
      type: object
    research.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - research
          input:
            $ref: '#/components/schemas/research.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/research.Result'
            - type: 'null'
        required:
        - input
        - kind
    research.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - research
          input:
            $ref: '#/components/schemas/research.Input'
        required:
        - kind
    research.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - research
          input:
            $ref: '#/components/schemas/research.Input'
        required:
        - kind
    shell.Input:
      additionalProperties: false
      properties:
        command:
          description: For bash. It starts in the workspace.
          maxLength: 100000
          title: Command
          type: string
        timeout:
          anyOf:
          - exclusiveMinimum: 0
            maximum: 1800
            type: number
          - type: 'null'
          default: null
          description: Seconds.
          title: Timeout
        why:
          anyOf:
          - maxLength: 500
            type: string
          - type: 'null'
          default: null
          description: For whoever reads the run.
          title: Why
        network:
          default: false
          description: Needs the permission jobs.use_sandbox_network.
          title: Network
          type: boolean
        skills:
          description: Their files are in /skills/NAME.
          items:
            type: string
          maxItems: 20
          title: Skills
          type: array
        collections:
          description: Their files are in /collections/NAME.
          items:
            type: string
          maxItems: 20
          title: Collections
          type: array
      required:
      - command
      type: object
    shell.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - shell
          input:
            $ref: '#/components/schemas/shell.Input'
        required:
        - input
        - kind
    shell.Result:
      additionalProperties: false
      properties:
        exit_code:
          anyOf:
          - type: integer
          - type: 'null'
          title: Exit Code
        output:
          title: Output
          type: string
      required:
      - exit_code
      - output
      type: object
    shell.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - shell
          input:
            $ref: '#/components/schemas/shell.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/shell.Result'
            - type: 'null'
        required:
        - input
        - kind
    shell.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - shell
          input:
            $ref: '#/components/schemas/shell.Input'
        required:
        - kind
    shell.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - shell
          input:
            $ref: '#/components/schemas/shell.Input'
        required:
        - kind
    sql.Input:
      additionalProperties: false
      properties:
        wish:
          description: What you want, in your own words.
          maxLength: 10000
          title: Wish
          type: string
        dialect:
          anyOf:
          - enum:
            - postgresql
            - mysql
            - snowflake
            - bigquery
            - sqlite
            type: string
          - type: 'null'
          default: null
          description: A SQL service has its own.
          title: Dialect
        tables:
          anyOf:
          - maxLength: 100000
            type: string
          - type: 'null'
          default: null
          description: The tables and their columns, as DDL or in words.
          title: Tables
        service:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Or a service through which to look them up.
          title: Service
        server:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Or an MCP server.
          title: Server
        draft:
          anyOf:
          - maxLength: 50000
            type: string
          - type: 'null'
          default: null
          description: A query to mend or change.
          title: Draft
        error:
          anyOf:
          - maxLength: 10000
            type: string
          - type: 'null'
          default: null
          description: What the database said to it.
          title: Error
        cli:
          anyOf:
          - enum:
            - claude
            - codex
            - gemini
            type: string
          - type: 'null'
          default: null
          description: An agent CLI on the host, in place of the helper model.
          title: Cli
      required:
      - wish
      type: object
    sql.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - sql
          input:
            $ref: '#/components/schemas/sql.Input'
        required:
        - input
        - kind
    sql.Result:
      additionalProperties: false
      properties:
        text:
          title: Text
          type: string
      required:
      - text
      type: object
    sql.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - sql
          input:
            $ref: '#/components/schemas/sql.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/sql.Result'
            - type: 'null'
        required:
        - input
        - kind
    sql.Settings:
      properties:
        tls:
          default: auto
          description: auto is verify-full, except on loopback. verify-ca does not
            check the host's name.
          enum:
          - auto
          - verify-full
          - verify-ca
          - 'off'
          title: TLS
          type: string
        ca_certificate:
          default: ''
          description: In PEM, if no public authority has signed the server's certificate.
          maxLength: 500000
          title: CA certificate
          type: string
      type: object
    sql.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - sql
          input:
            $ref: '#/components/schemas/sql.Input'
        required:
        - kind
    sql.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - sql
          input:
            $ref: '#/components/schemas/sql.Input'
        required:
        - kind
    summary.Input:
      additionalProperties: false
      properties:
        conversation:
          format: uuid
          title: Conversation
          type: string
        up_to:
          description: The position of the last message to cover.
          minimum: 1
          title: Up To
          type: integer
        context_tokens:
          default: 100000
          minimum: 100
          title: Context Tokens
          type: integer
      required:
      - conversation
      - up_to
      type: object
    summary.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - summary
          input:
            $ref: '#/components/schemas/summary.Input'
        required:
        - input
        - kind
    summary.Result:
      additionalProperties: false
      properties:
        covers_to:
          title: Covers To
          type: integer
      required:
      - covers_to
      type: object
    summary.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - summary
          input:
            $ref: '#/components/schemas/summary.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/summary.Result'
            - type: 'null'
        required:
        - input
        - kind
    summary.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - summary
          input:
            $ref: '#/components/schemas/summary.Input'
        required:
        - kind
    summary.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - summary
          input:
            $ref: '#/components/schemas/summary.Input'
        required:
        - kind
    transcription.Input:
      additionalProperties: false
      properties:
        conversation:
          format: uuid
          title: Conversation
          type: string
        portions:
          default: []
          items:
            $ref: '#/components/schemas/transcription.Input.Portion'
          title: Portions
          type: array
      required:
      - conversation
      type: object
    transcription.Input.Portion:
      additionalProperties: false
      description: The sender's own part of a message, or a message that it quotes.
      properties:
        text:
          default: ''
          title: Text
          type: string
        files:
          items:
            type: string
          title: Files
          type: array
        recordings:
          additionalProperties:
            type: number
          title: Recordings
          type: object
        is_foreign:
          default: false
          title: Is Foreign
          type: boolean
      type: object
    transcription.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - transcription
          input:
            $ref: '#/components/schemas/transcription.Input'
        required:
        - input
        - kind
    transcription.Result:
      additionalProperties: false
      properties:
        recordings:
          title: Recordings
          type: integer
      required:
      - recordings
      type: object
    transcription.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - transcription
          input:
            $ref: '#/components/schemas/transcription.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/transcription.Result'
            - type: 'null'
        required:
        - input
        - kind
    transcription.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - transcription
          input:
            $ref: '#/components/schemas/transcription.Input'
        required:
        - kind
    transcription.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - transcription
          input:
            $ref: '#/components/schemas/transcription.Input'
        required:
        - kind
    visual.Input:
      additionalProperties: false
      properties:
        brief:
          description: What to draw, with all labels and data. Its maker sees nothing
            else.
          title: Brief
          type: string
      required:
      - brief
      type: object
    visual.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - visual
          input:
            $ref: '#/components/schemas/visual.Input'
        required:
        - input
        - kind
    visual.Result:
      additionalProperties: false
      properties:
        svg:
          title: Svg
          type: string
        notes:
          title: Notes
          type: string
        problems:
          items:
            type: string
          title: Problems
          type: array
        path:
          default: ''
          title: Path
          type: string
        png:
          default: ''
          title: Png
          type: string
      required:
      - svg
      - notes
      - problems
      type: object
    visual.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - visual
          input:
            $ref: '#/components/schemas/visual.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/visual.Result'
            - type: 'null'
        required:
        - input
        - kind
    visual.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - visual
          input:
            $ref: '#/components/schemas/visual.Input'
        required:
        - kind
    visual.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - visual
          input:
            $ref: '#/components/schemas/visual.Input'
        required:
        - kind
    webhook.Input:
      additionalProperties: false
      properties:
        destination:
          title: Destination
          type: integer
        run:
          format: uuid
          title: Run
          type: string
        type:
          enum:
          - run.succeeded
          - run.failed
          - run.aborted
          - task.paused
          - task.at_ceiling
          - task.overdue
          - task.recovered
          - question.opened
          - action.failed
          - item.set_aside
          title: Type
          type: string
        question:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          default: null
          title: Question
        message:
          anyOf:
          - format: uuid
            type: string
          - type: 'null'
          default: null
          title: Message
      required:
      - destination
      - run
      - type
      type: object
    webhook.NewRunRequest:
      allOf:
      - $ref: '#/components/schemas/NewRunRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - webhook
          input:
            $ref: '#/components/schemas/webhook.Input'
        required:
        - input
        - kind
    webhook.Result:
      additionalProperties: false
      properties:
        to:
          title: To
          type: string
      required:
      - to
      type: object
    webhook.Run:
      allOf:
      - $ref: '#/components/schemas/RunFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - webhook
          input:
            $ref: '#/components/schemas/webhook.Input'
          result:
            anyOf:
            - $ref: '#/components/schemas/webhook.Result'
            - type: 'null'
        required:
        - input
        - kind
    webhook.Task:
      allOf:
      - $ref: '#/components/schemas/TaskFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - webhook
          input:
            $ref: '#/components/schemas/webhook.Input'
        required:
        - kind
    webhook.TaskRequest:
      allOf:
      - $ref: '#/components/schemas/TaskRequestFields'
      - type: object
        properties:
          kind:
            type: string
            enum:
            - webhook
          input:
            $ref: '#/components/schemas/webhook.Input'
        required:
        - kind
  securitySchemes:
    signature:
      type: apiKey
      in: query
      name: signature
      description: From signed-urls/.
    token:
      type: http
      scheme: bearer
...
