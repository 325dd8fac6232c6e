# Served as /openapi.json. Tests hold it to the router, and to real replies.
openapi: 3.0.3
info:
  title: Sandchain
  version: "1"
  description: >-
    A chain of agents that runs code in gVisor, on a tamper-evident record. Work begins with a CloudEvent
    posted to /v1/events. On loopback, until a key is made, no request needs one.
servers: [{url: /}]
security: [{key: []}]

paths:
  /v1/events:
    post:
      operationId: postEvent
      summary: Start a run with a CloudEvent, in binary or structured mode
      description: The same source and id again give the same run; with other data, 409.
      parameters:
        - {name: Prefer, in: header, description: "wait=SECONDS asks for the terminal event as the reply", schema: {type: string}}
        - {name: Ce-Specversion, in: header, description: Binary mode needs all four Ce headers, schema: {type: string, example: "1.0"}}
        - {name: Ce-Id, in: header, schema: {type: string}}
        - {name: Ce-Source, in: header, schema: {type: string}}
        - {name: Ce-Type, in: header, schema: {$ref: "#/components/schemas/RequestType"}}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/RequestData"}}
          application/cloudevents+json:
            schema:
              type: object
              required: [specversion, id, source, type, data]
              properties:
                specversion: {type: string, example: "1.0"}
                id: {type: string}
                source: {type: string}
                type: {$ref: "#/components/schemas/RequestType"}
                data: {$ref: "#/components/schemas/RequestData"}
      responses:
        "200":
          description: The terminal event, in binary mode
          headers: &admitted
            Location: {required: true, description: The run, schema: {type: string}}
            Idempotent-Replayed: {description: The event was accepted before, schema: {type: boolean}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Ending"}}}
        "202":
          description: The run is stored
          headers: *admitted
          content: &run {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        default: &problem {$ref: "#/components/responses/Problem"}

  /v1/runs:
    get:
      operationId: listRuns
      summary: List runs, newest first
      parameters:
        - &limit {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - &cursor {name: cursor, in: query, description: The next_cursor of the page before, schema: {type: string}}
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [runs, next_cursor]
                properties:
                  runs: {type: array, items: {$ref: "#/components/schemas/RunSummary"}}
                  next_cursor: &next {type: string, description: Empty on the last page}
        default: *problem
  /v1/runs/{run}:
    parameters: [&runID {name: run, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getRun
      summary: Read a run, and its result once it is done
      responses: {"200": {description: The run, content: *run}, default: *problem}
  /v1/runs/{run}/events:
    parameters: [*runID]
    get:
      operationId: followRun
      summary: Follow a run as server-sent events
      description: >-
        Each event is named by its type without dev.sandchain., such as plan.made, task.started, tool.called,
        tool.answered, code.started, code.output, code.shown, code.completed, task.finished, answer.started,
        answer.delta and critic.decided. The terminal event ends the stream. Ignore names that you do not know.
      security: &keyOrToken [{key: []}, {token: []}]
      parameters:
        - {name: Last-Event-ID, in: header, description: Resume after this event, schema: {type: integer}}
        - {name: after, in: query, description: The same as Last-Event-ID, schema: {type: integer}}
      responses:
        "200": {description: The stream, content: {text/event-stream: {}}}
        "204": {description: "The run is done, and there is nothing more"}
        default: *problem
  /v1/runs/{run}/events/{event}:
    parameters: [*runID, {name: event, in: path, required: true, description: The CloudEvent's id, schema: {type: string}}]
    get:
      operationId: getEventData
      summary: Read the data that a published event's dataref names
      responses: {"200": {description: The data, content: &object {application/json: {schema: {type: object}}}}, default: *problem}
  /v1/runs/{run}/cancel:
    parameters: [*runID]
    post:
      operationId: cancelRun
      summary: Stop a run and its code
      responses:
        "200": {description: It had already ended, content: *run}
        "202": {description: It is being stopped, content: *run}
        default: *problem

  /v1/workspaces:
    get:
      operationId: listWorkspaces
      summary: List workspaces, by name
      parameters: [*limit, *cursor]
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [workspaces, next_cursor]
                properties:
                  workspaces: {type: array, items: {$ref: "#/components/schemas/Workspace"}}
                  next_cursor: *next
        default: *problem
  /v1/workspaces/{workspace}:
    parameters: [&workspace {name: workspace, in: path, required: true, schema: {type: string, maxLength: 128}}]
    get:
      operationId: getWorkspace
      summary: Read a workspace's settings and state, without resuming it
      responses: &workspaceNow
        "200": {description: The workspace as it is now, content: &workspaceBody {application/json: {schema: {$ref: "#/components/schemas/Workspace"}}}}
        default: *problem
    put:
      operationId: configureWorkspace
      summary: Change a workspace's settings, and make it if it is new
      description: A field that is left out stays as it is, and an empty or zero one gets its default. A change of image stops the workspace.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                image: {type: string, description: One of the server's images}
                memory_mb: {type: integer, description: "The limit on memory, in MiB"}
                env: &env {type: object, maxProperties: 256, additionalProperties: {type: string}, description: Environment variables}
                labels: &labels {type: object, maxProperties: 64, additionalProperties: {type: string}, description: Any text by which to know it}
      responses:
        "200": {description: It is changed, content: *workspaceBody}
        "201": {description: It is made, content: *workspaceBody}
        default: *problem
    delete:
      operationId: deleteWorkspace
      summary: Remove a workspace's files, variables and processes
      responses: &removed {"204": {description: It is gone}, default: *problem}
  /v1/workspaces/{workspace}/pause:
    parameters: [*workspace]
    post:
      operationId: pauseWorkspace
      summary: Save a workspace's memory, and free its sandbox
      description: It waits for earlier code to end. On a cluster the workspace is stopped instead, and reason says so.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties: {memory: {type: boolean, default: true, description: "If false, it is stopped, and keeps only its files"}}
      responses: *workspaceNow
  /v1/workspaces/{workspace}/resume:
    parameters: [*workspace]
    post:
      operationId: resumeWorkspace
      summary: Give a workspace a sandbox now, as its next use would
      responses: *workspaceNow
  /v1/workspaces/{workspace}/fork:
    parameters: [*workspace]
    post:
      operationId: forkWorkspace
      summary: Copy a workspace, with its files, variables, processes and conversation
      description: >-
        It waits for earlier code to end, and the copy starts paused. A name that is taken gets 409. On a cluster no
        variable or process is copied, and reason says so.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [name], additionalProperties: false, properties: {name: {type: string, minLength: 1, maxLength: 128}}}
      responses:
        "201": {description: The copy, headers: &located {Location: {required: true, schema: {type: string}}}, content: *workspaceBody}
        default: *problem
  /v1/workspaces/{workspace}/files:
    parameters: [*workspace]
    get:
      operationId: listFiles
      summary: List a workspace's files
      responses: &fileList
        "200":
          description: The files
          content:
            application/json:
              schema:
                type: object
                required: [files]
                properties: {files: &files {type: array, items: {$ref: "#/components/schemas/File"}}}
        default: *problem
  /v1/workspaces/{workspace}/files/{name}:
    parameters: [*workspace, &fileName {name: name, in: path, required: true, description: It may hold slashes, schema: {type: string}}]
    get:
      operationId: getFile
      summary: Download a workspace's file
      security: *keyOrToken
      responses: &download
        "200": {description: The bytes, content: &bytes {"*/*": {}}}
        "206": {description: The range that was asked for, content: *bytes}
        "304": {description: The ETag still holds}
        default: *problem
    put:
      operationId: putFile
      summary: Upload a file, and make the workspace if it is new
      requestBody: {required: true, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
      responses:
        "201": {description: It is stored, content: {application/json: {schema: {$ref: "#/components/schemas/File"}}}}
        default: *problem
    delete:
      operationId: deleteFile
      summary: Remove a file
      responses: *removed

  /v1/workspaces/{workspace}/contexts:
    parameters: [*workspace]
    get:
      operationId: listContexts
      summary: List the interpreters in which code has run, by language and name
      responses:
        "200":
          description: All of them
          content:
            application/json:
              schema: {type: object, required: [contexts], properties: {contexts: {type: array, items: {$ref: "#/components/schemas/Context"}}}}
        default: *problem
    post:
      operationId: startContext
      summary: Start an interpreter ahead of its first code, and make the workspace if it is new
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                language: {type: string, default: python}
                name: {type: string, description: "If absent, the language's default context"}
      responses:
        "201": {description: It is running, content: &contextBody {application/json: {schema: {$ref: "#/components/schemas/Context"}}}}
        default: *problem
  /v1/workspaces/{workspace}/contexts/{language}:
    parameters: [*workspace, &language {name: language, in: path, required: true, schema: {type: string, example: python}}]
    get:
      operationId: getDefaultContext
      summary: Read a language's default context
      responses: &context {"200": {description: The context, content: *contextBody}, default: *problem}
    delete:
      operationId: endDefaultContext
      summary: Kill a language's default interpreter, which loses its variables
      responses: *removed
  /v1/workspaces/{workspace}/contexts/{language}/{context}:
    parameters: [*workspace, *language, {name: context, in: path, required: true, schema: {type: string, maxLength: 128}}]
    get:
      operationId: getContext
      summary: Read a named context
      responses: *context
    delete:
      operationId: endContext
      summary: Kill a named context's interpreter, which loses its variables
      responses: *removed

  /v1/workspaces/{workspace}/processes:
    parameters: [*workspace]
    get:
      operationId: listProcesses
      summary: List the processes that have not ended, oldest first
      responses:
        "200":
          description: All of them
          content:
            application/json:
              schema: {type: object, required: [processes], properties: {processes: {type: array, items: {$ref: "#/components/schemas/Process"}}}}
        default: *problem
    post:
      operationId: startProcess
      summary: Start a process that outlives the request, and make the workspace if it is new
      description: Unlike an event, a request that is sent twice starts two.
      parameters: [&waitForEnd {name: Prefer, in: header, description: "wait=SECONDS holds the reply until the process has ended", schema: {type: string}}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [argv]
              additionalProperties: false
              properties:
                argv: {type: array, minItems: 1, items: {type: string}, description: The program and its arguments. No shell reads them}
                cwd: {type: string, description: "Where it starts; if absent, the working folder"}
                env: *env
                terminal: {$ref: "#/components/schemas/TerminalSize"}
                stdin: {type: boolean, default: false, description: Keeps its input open. A terminal's always is}
                timeout_seconds: {type: number, description: "When it is killed; if absent, only the tenant's limit applies"}
                label: {type: string, maxLength: 200}
      responses:
        "201": {description: It has started, headers: *located, content: &processBody {application/json: {schema: {$ref: "#/components/schemas/Process"}}}}
        default: *problem
  /v1/workspaces/{workspace}/processes/{process}:
    parameters: &process [*workspace, {name: process, in: path, required: true, description: Its id, schema: {type: string}}]
    get:
      operationId: getProcess
      summary: Read a process, and its result once it has ended
      parameters: [*waitForEnd]
      responses: &processNow {"200": {description: The process, content: *processBody}, default: *problem}
    delete:
      operationId: killProcess
      summary: Kill a process unless it has ended, and return it with its result
      responses: *processNow
  /v1/workspaces/{workspace}/processes/{process}/output:
    parameters: *process
    get:
      operationId: followProcess
      summary: Follow a process's output as server-sent events
      description: >-
        Each output event has a ProcessOutput, and its id is the offset from which to go on. The last event is end, with the
        Process, or error, with a problem.
      parameters:
        - {name: Last-Event-ID, in: header, description: Skip this many bytes, schema: {type: integer, minimum: 0}}
        - {name: offset, in: query, description: The same as Last-Event-ID, schema: {type: integer, minimum: 0}}
      responses: &events {"200": {description: The stream, content: {text/event-stream: {}}}, default: *problem}
  /v1/workspaces/{workspace}/processes/{process}/input:
    parameters: *process
    post:
      operationId: writeInput
      summary: Write up to 1 MiB to a process's input or terminal
      description: To keep writes in order, wait for each reply. A process that has ended, or does not take the bytes, gets 409.
      parameters: [{name: close, in: query, description: End its input afterwards; a terminal gets Ctrl-D, schema: {type: boolean, default: false}}]
      requestBody: {content: &upload {application/octet-stream: {schema: {type: string, format: binary}}}}
      responses: &done {"204": {description: It is done}, default: *problem}
  /v1/workspaces/{workspace}/processes/{process}/signal:
    parameters: *process
    post:
      operationId: signalProcess
      summary: Send a signal to a process's group
      requestBody:
        content: {application/json: {schema: {type: object, additionalProperties: false, properties: {signal: {type: string, default: SIGTERM}}}}}
      responses: *done
  /v1/workspaces/{workspace}/processes/{process}/resize:
    parameters: *process
    post:
      operationId: resizeTerminal
      summary: Change the size of a process's terminal
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/TerminalSize"}}}}
      responses: *done

  /v1/workspaces/{workspace}/fs:
    parameters: &onPath
      - *workspace
      - &path {name: path, in: query, required: true, description: "Absolute, or from the working folder", schema: {type: string}}
    get:
      operationId: readPath
      summary: Download a file from the sandbox, as it is now
      responses: *download
    put:
      operationId: writePath
      summary: Write a file in the sandbox, with the folders above it, and make the workspace if it is new
      requestBody: {required: true, content: *upload}
      responses: &madeEntry
        "201": {description: It is there, content: &entryBody {application/json: {schema: {$ref: "#/components/schemas/Entry"}}}}
        default: *problem
    delete:
      operationId: removePath
      summary: Remove a file, or a folder with all that it holds
      responses: *removed
  /v1/workspaces/{workspace}/fs/stat:
    parameters: *onPath
    get:
      operationId: statPath
      summary: Describe a file, a folder or a link
      responses: &entry {"200": {description: What is there, content: *entryBody}, default: *problem}
  /v1/workspaces/{workspace}/fs/list:
    parameters: &onFolder
      - *workspace
      - {name: path, in: query, description: "A folder: absolute, or from the working folder", schema: {type: string, default: .}}
    get:
      operationId: listFolder
      summary: Describe what is in a folder
      parameters: [{name: depth, in: query, description: How many levels to go down, schema: {type: integer, minimum: 1, maximum: 64, default: 1}}]
      responses:
        "200":
          description: All of them
          content:
            application/json:
              schema: {type: object, required: [entries], properties: {entries: {type: array, items: {$ref: "#/components/schemas/Entry"}}}}
        default: *problem
  /v1/workspaces/{workspace}/fs/watch:
    parameters: *onFolder
    get:
      operationId: watchFolder
      summary: Follow a folder's changes as server-sent events
      description: It is watching once the headers have come. Each change event has a Change. An error event, with a problem, ends the stream.
      parameters: [{name: recursive, in: query, schema: {type: boolean, default: false}}]
      responses: *events
  /v1/workspaces/{workspace}/fs/folder:
    parameters: *onPath
    post:
      operationId: makeFolder
      summary: Make a folder, and those above it
      responses: *madeEntry
  /v1/workspaces/{workspace}/fs/move:
    parameters: [*workspace, *path, {name: to, in: query, required: true, description: The new path, schema: {type: string}}]
    post:
      operationId: movePath
      summary: Rename a file or a folder
      responses: *entry

  /v1/workspaces/{workspace}/ports/{port}/{path}:
    parameters:
      - *workspace
      - {name: port, in: path, required: true, schema: &port {type: integer, minimum: 1, maximum: 65535}}
      - &innerPath {name: path, in: path, required: true, description: "For the server inside. It may be empty, or hold slashes", schema: {type: string}}
    get: &toPort
      operationId: getPort
      summary: Pass an HTTP or WebSocket request to a server inside the workspace
      description: The request loses its credentials. The reply loses its cookies and CORS headers, and a browser gives it no origin.
      responses: {default: {description: "That server's reply, or else a problem: 502 if it gave none", content: *bytes}}
    head: {<<: *toPort, operationId: headPort}
    options: {<<: *toPort, operationId: optionsPort}
    delete: {<<: *toPort, operationId: deletePort}
    post: {<<: *toPort, operationId: postPort, requestBody: &anyBody {content: *bytes}}
    put: {<<: *toPort, operationId: putPort, requestBody: *anyBody}
    patch: {<<: *toPort, operationId: patchPort, requestBody: *anyBody}
  /v1/workspaces/{workspace}/links:
    parameters: [*workspace]
    post:
      operationId: linkPort
      summary: Make a short-lived link that opens one port with no key
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [port], additionalProperties: false, properties: {port: *port}}}}
      responses:
        "201":
          description: An absolute URL, which ends in a slash
          content:
            application/json:
              schema: {type: object, required: [url, expires_at], properties: {url: {type: string}, expires_at: {type: string, format: date-time}}}
        default: *problem
  /ports/{token}/{path}:
    parameters: [{name: token, in: path, required: true, description: As the link has it, schema: {type: string}}, *innerPath]
    get: &byLink
      <<: *toPort
      operationId: getLink
      summary: Pass a request to the port that a link opens, until the link expires or its key is revoked
      security: []
    head: {<<: *byLink, operationId: headLink}
    options: {<<: *byLink, operationId: optionsLink}
    delete: {<<: *byLink, operationId: deleteLink}
    post: {<<: *byLink, operationId: postLink, requestBody: *anyBody}
    put: {<<: *byLink, operationId: putLink, requestBody: *anyBody}
    patch: {<<: *byLink, operationId: patchLink, requestBody: *anyBody}

  /v1/conversations:
    get:
      operationId: listConversations
      summary: List conversations, the last used first
      parameters: [*limit, *cursor]
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [conversations, next_cursor]
                properties:
                  conversations: {type: array, items: {$ref: "#/components/schemas/Conversation"}}
                  next_cursor: *next
        default: *problem
  /v1/conversations/{conversation}:
    parameters: [{name: conversation, in: path, required: true, schema: {type: string, maxLength: 128}}]
    get:
      operationId: getConversation
      summary: Read a conversation's questions and answers
      description: A page holds the latest exchanges, in the order in which they were asked. Its next_cursor, if it has one, names the page of earlier ones.
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 1000}}
        - {name: cursor, in: query, schema: {type: string}}
      responses: &conversation
        "200": {description: The conversation, content: {application/json: {schema: {$ref: "#/components/schemas/Conversation"}}}}
        default: *problem
    put:
      operationId: openConversation
      summary: Make a conversation before its first question
      description: One that exists keeps its title, and moves to the top of the list.
      requestBody: &title
        required: true
        content:
          application/json:
            schema: {type: object, required: [title], properties: {title: {type: string, minLength: 1, maxLength: 200}}}
      responses: *conversation
    patch:
      operationId: renameConversation
      summary: Rename a conversation
      requestBody: *title
      responses: *conversation
    delete:
      operationId: deleteConversation
      summary: Remove a conversation and its workspace; its executions stay on record
      responses: *removed

  /v1/collections:
    get:
      operationId: listCollections
      summary: List the collections that have documents, by name
      responses:
        "200":
          description: All of them
          content:
            application/json:
              schema:
                type: object
                required: [collections]
                properties:
                  collections:
                    type: array
                    items:
                      type: object
                      required: [name, documents, passages]
                      properties: {name: {type: string}, documents: {type: integer}, passages: {type: integer}}
        default: *problem
  /v1/collections/{collection}/documents:
    parameters:
      - &collection
        name: collection
        in: path
        required: true
        description: Any name with no slash or control character. legal means legal_docs; likewise research and finance
        schema: {type: string, minLength: 1, maxLength: 128}
    get:
      operationId: listDocuments
      summary: List a collection's documents, by name
      parameters: [*limit, *cursor]
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [documents, next_cursor]
                properties:
                  documents: {type: array, items: {$ref: "#/components/schemas/Document"}}
                  next_cursor: *next
        default: *problem
  /v1/collections/{collection}/documents/{name}:
    parameters: [*collection, *fileName]
    put:
      operationId: putDocument
      summary: Ingest a file, in the place of any of that name
      description: The name's ending gives the format. A file that cannot be read gets 422, with the cause.
      requestBody: {required: true, content: {application/octet-stream: {schema: {type: string, format: binary}}}}
      responses:
        "201": {description: It can be searched, content: {application/json: {schema: {$ref: "#/components/schemas/Document"}}}}
        "200":
          description: >-
            With Accept: application/x-ndjson, lines that count the passages done and in total. The last has the
            document, or the status and detail of a failure.
          content: {application/x-ndjson: {}}
        default: *problem
    delete:
      operationId: deleteDocument
      summary: Remove a document
      responses: *removed
  /v1/collections/{collection}/search:
    parameters: [*collection]
    get:
      operationId: searchDocuments
      summary: Find passages, best first
      parameters:
        - {name: q, in: query, required: true, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 50, default: 5}}
      responses:
        "200":
          description: The passages
          content:
            application/json:
              schema:
                type: object
                required: [passages]
                properties:
                  passages: {type: array, items: {$ref: "#/components/schemas/Source"}}
                  warning: {type: string, description: Why the search went by keywords alone}
        default: *problem

  /v1/executions:
    get:
      operationId: listExecutions
      summary: List executions, newest first
      parameters:
        - &since {name: since, in: query, description: "A time in RFC 3339, or a date in UTC; included", schema: {type: string}}
        - &until {name: until, in: query, description: "The same, but not included", schema: {type: string}}
        - {name: status, in: query, schema: &status {$ref: "#/components/schemas/Status"}}
        - {name: workspace, in: query, schema: {type: string}}
        - {name: run, in: query, schema: {type: string}}
        - {name: action, in: query, description: "One Action, or all. If absent, the list has code and processes", schema: {type: string}}
        - *limit
        - *cursor
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [executions, next_cursor]
                properties:
                  executions: {type: array, items: {$ref: "#/components/schemas/Execution"}}
                  next_cursor: *next
        default: *problem
  /v1/executions/{execution}:
    parameters: &execution [&executionID {name: execution, in: path, required: true, schema: {type: string, example: 20261225T101500_1a2b3c4d}}]
    get:
      operationId: getExecution
      summary: Read an execution's row of the list
      responses:
        "200": {description: The execution, content: {application/json: {schema: {$ref: "#/components/schemas/Execution"}}}}
        default: *problem
  /v1/executions/{execution}.py:
    parameters: *execution
    get:
      operationId: getCode
      summary: Download the code, byte for byte as it ran
      description: Code in another language is also at its own extension, such as .sh, which its code_url has.
      security: *keyOrToken
      responses: *download
  /v1/executions/{execution}.meta.json:
    parameters: *execution
    get:
      operationId: getMeta
      summary: Download who ran the code, when, on what, and its status
      security: *keyOrToken
      responses: {"200": {description: The artifact, content: *object}, default: *problem}
  /v1/executions/{execution}.result.json:
    parameters: *execution
    get:
      operationId: getResult
      summary: Download the result; 404 while it is pending
      security: *keyOrToken
      responses:
        "200": {description: The artifact, content: {application/json: {schema: &result {$ref: "#/components/schemas/Result"}}}}
        default: *problem
  /v1/executions/{execution}/files/{name}:
    parameters: [*executionID, *fileName]
    get:
      operationId: getExecutionFile
      summary: Download a file as an execution left it
      security: *keyOrToken
      responses: *download
  /v1/executions/{execution}/inputs:
    parameters: *execution
    get:
      operationId: listInputs
      summary: List the files that an execution found in its working folder
      responses: *fileList
  /v1/executions/{execution}/inputs/{name}:
    parameters: [*executionID, *fileName]
    get:
      operationId: getInput
      summary: Download a file as an execution found it
      security: *keyOrToken
      responses: *download
  /v1/executions/{execution}/replay:
    parameters: *execution
    post:
      operationId: replay
      summary: Run an execution again in a new sandbox, and compare the results
      description: It waits for the replay, and closing the connection cancels that. One that cannot be replayed gets 409 or 410, with the cause.
      responses:
        "200": {description: The comparison, content: {application/json: {schema: {$ref: "#/components/schemas/Replay"}}}}
        default: *problem

  /v1/record:
    get:
      operationId: verifyRecord
      summary: Say whether the record verifies
      description: A verdict is kept for 20 times as long as its check took, and at least 2 seconds. While the status is checking, ask again.
      responses:
        "200":
          description: The verdict
          content:
            application/json:
              schema:
                type: object
                required: [status, checked_at, public_key]
                properties:
                  status: {type: string, enum: [verified, broken, checking]}
                  checked_at: &time {type: string, format: date-time}
                  public_key: {type: string}
                  detail: {type: string, description: It names an execution only to its own tenant}
        default: *problem
  /v1/record/head:
    get:
      operationId: getHead
      summary: Download the signed head, to keep elsewhere
      responses:
        "200":
          description: A signed note
          headers: {Sandchain-Public-Key: {required: true, schema: {type: string}}}
          content: &text {text/plain: {}}
        default: *problem
  /v1/record/export:
    get:
      operationId: exportRecord
      summary: Download the tenant's part of the record, as a bundle that verifies offline
      security: *keyOrToken
      parameters: [*since, *until]
      responses: {"200": {description: A zip file, content: {application/zip: {}}}, default: *problem}

  /v1/secrets:
    get:
      operationId: listSecrets
      summary: List the tenant's secrets, without their values
      responses:
        "200":
          description: All of them
          content:
            application/json:
              schema: {type: object, required: [secrets], properties: {secrets: {type: array, items: {$ref: "#/components/schemas/Secret"}}}}
        default: *problem
  /v1/secrets/{secret}:
    parameters: [{name: secret, in: path, required: true, description: The environment variable in which code finds its placeholder, schema: {type: string}}]
    put:
      operationId: putSecret
      summary: Store a value, with the hosts that may receive it
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [value, hosts]
              properties:
                value: {type: string, minLength: 1, maxLength: 8192}
                hosts: {type: array, minItems: 1, maxItems: 32, items: {type: string, example: api.example.com}}
      responses:
        "200": {description: It is stored, content: {application/json: {schema: {$ref: "#/components/schemas/Secret"}}}}
        default: *problem
    delete:
      operationId: deleteSecret
      summary: Remove a secret
      responses: *removed

  /v1/usage:
    get:
      operationId: getUsage
      summary: Read what each of the tenant's keys used on each day, oldest first
      parameters: [*since, *until]
      responses:
        "200":
          description: A row for each key and day
          content:
            application/json:
              schema: {type: object, required: [usage], properties: {usage: {type: array, items: {$ref: "#/components/schemas/Usage"}}}}
        default: *problem
  /v1/me:
    get:
      operationId: getCaller
      summary: Try a key
      responses:
        "200":
          description: The caller
          content:
            application/json:
              schema:
                type: object
                required: [tenant, key_id, max_file_bytes]
                properties:
                  tenant: {type: string}
                  key_id: {type: string, description: Empty if the server needs no key}
                  max_file_bytes: {type: integer}
        default: *problem
  /v1/tokens:
    post:
      operationId: signURL
      summary: Add a short-lived token to the URL of a stream or file
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [url], properties: {url: {type: string, example: /v1/workspaces/w/files/plot.png}}}
      responses:
        "200":
          description: A URL that needs no header, relative to the server
          content:
            application/json:
              schema: {type: object, required: [url, expires_at], properties: {url: {type: string}, expires_at: *time}}
        default: *problem
  /v1/render:
    post:
      operationId: render
      summary: Turn untrusted text into HTML that cannot run or load anything
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties: {format: {type: string, enum: [markdown, html, python, bash, javascript, typescript], default: markdown}, text: {type: string}}
      responses:
        "200":
          description: The HTML
          content: {application/json: {schema: {type: object, required: [html], properties: {html: {type: string}}}}}
        default: *problem

  /v1/models:
    get:
      operationId: listModels
      summary: List the one model, for OpenAI clients
      responses:
        "200":
          description: The list
          content:
            application/json:
              schema:
                type: object
                required: [object, data]
                properties: {object: {type: string}, data: {type: array, items: {$ref: "#/components/schemas/Model"}}}
        default: *problem
  /v1/models/{model}:
    parameters: [{name: model, in: path, required: true, schema: {type: string, example: sandchain}}]
    get:
      operationId: getModel
      summary: Describe the model
      responses:
        "200": {description: The model, content: {application/json: {schema: {$ref: "#/components/schemas/Model"}}}}
        default: *problem
  /v1/chat/completions:
    post:
      operationId: complete
      summary: Ask the chain as if it were an OpenAI model
      description: Only the accepted answer is sent. Closing the connection cancels the run.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [messages]
              properties:
                model: {type: string, enum: [sandchain]}
                messages:
                  type: array
                  items:
                    type: object
                    required: [role]
                    properties:
                      role: {type: string}
                      content: {nullable: true, description: "A string, or a list of text, file and image_url parts"}
                user: {type: string}
                stream: {type: boolean}
                stream_options: {type: object, properties: {include_usage: {type: boolean}}}
      responses:
        "200":
          description: A chat completion, or its chunks
          headers: {Sandchain-Run: {required: true, schema: {type: string}}}
          content:
            text/event-stream: {}
            application/json:
              schema:
                type: object
                required: [id, object, created, model, choices, usage]
                properties:
                  id: {type: string}
                  object: {type: string}
                  created: {type: integer}
                  model: {type: string}
                  usage: {$ref: "#/components/schemas/Tokens"}
                  choices:
                    type: array
                    items:
                      type: object
                      properties:
                        index: {type: integer}
                        finish_reason: {type: string}
                        message: {type: object, properties: {role: {type: string}, content: {type: string}}}
        default: *problem
  /mcp:
    post:
      operationId: mcp
      summary: The Model Context Protocol, over streamable HTTP with no sessions
      parameters: [{name: Sandchain-Workspace, in: header, description: "Holds the tools to this workspace and its forks; percent-encoded", schema: {type: string}}]
      requestBody: {required: true, content: *object}
      responses:
        "200": {description: JSON-RPC messages, content: {text/event-stream: {}, application/json: {}}}
        "202": {description: A notification was taken}
        "400": &notMCP {description: The request breaks the protocol, content: *bytes}
        "415": *notMCP
        default: *problem

  # Jupyter Server's API. It takes a key as Jupyter's token, and has Jupyter's errors.
  /api/kernelspecs:
    get:
      operationId: listKernelSpecs
      summary: List the kinds of Jupyter kernel, one for each language
      responses:
        "200": &jupyterObject {description: As in Jupyter Server, content: *object}
        default: &jupyterError {description: "A refusal, with a message. A wrong token is 403", content: {application/problem+json: {}}}
  /api/kernels:
    get:
      operationId: listKernels
      summary: List Jupyter kernels
      responses: {"200": {description: As in Jupyter Server, content: {application/json: {}}}, default: *jupyterError}
    post:
      operationId: startKernel
      summary: Start a Jupyter kernel, which is a new workspace
      requestBody: {description: "Optional: name and env", content: *object}
      responses: {"201": *jupyterObject, default: *jupyterError}
  /api/kernels/{kernel}:
    parameters: &kernel [{name: kernel, in: path, required: true, schema: {type: string}}]
    get: {operationId: getKernel, summary: Read a kernel, responses: {"200": *jupyterObject, default: *jupyterError}}
    delete: {operationId: deleteKernel, summary: Delete a kernel and its files, responses: {"204": {description: Deleted}, default: *jupyterError}}
  /api/kernels/{kernel}/interrupt:
    parameters: *kernel
    post: {operationId: interruptKernel, summary: Cancel a kernel's cells, responses: {"204": {description: Cancelled}, default: *jupyterError}}
  /api/kernels/{kernel}/restart:
    parameters: *kernel
    post: {operationId: restartKernel, summary: End a kernel's interpreter, responses: {"200": *jupyterObject, default: *jupyterError}}
  /api/kernels/{kernel}/channels:
    parameters: *kernel
    get: {operationId: openChannels, summary: Exchange a kernel's messages, responses: {"101": {description: A WebSocket}, default: *jupyterError}}

  /:
    get:
      operationId: getPage
      summary: The chat page
      security: []
      responses: {"200": {description: The page, content: {text/html: {}}}}
  /assets/{asset}:
    parameters: [{name: asset, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getAsset
      summary: One of the page's files
      security: []
      responses: *download
  /openapi.json:
    get:
      operationId: getOpenAPI
      summary: This document
      security: []
      responses: {"200": {description: The document, content: *object}}
  # E2B's protocols, whose messages are E2B's to define. docs/e2b.md says what is served.
  /sandboxes:
    post: &e2b {tags: [e2b], summary: "Part of E2B's control API", security: [{e2bKey: []}], responses: &e2bReply {default: {description: "As E2B's SDKs expect"}}}
  /v2/sandboxes: {get: *e2b, post: *e2b}
  /sandboxes/{sandbox}:
    parameters: [&e2bSandbox {name: sandbox, in: path, required: true, schema: {type: string}}]
    get: *e2b
    delete: *e2b
  /sandboxes/{sandbox}/connect: {parameters: [*e2bSandbox], post: *e2b}
  /v2/sandboxes/{sandbox}/connect: {parameters: [*e2bSandbox], post: *e2b}
  /sandboxes/{sandbox}/metrics: {parameters: [*e2bSandbox], get: *e2b}
  /sandboxes/{sandbox}/timeout: {parameters: [*e2bSandbox], post: *e2b}
  /sandboxes/{sandbox}/pause: {parameters: [*e2bSandbox], post: *e2b}
  /sandboxes/{sandbox}/fork: {parameters: [*e2bSandbox], post: *e2b}
  /sandboxes/{sandbox}/snapshots: {parameters: [*e2bSandbox], post: *e2b}
  /sandboxes/{sandbox}/network: {parameters: [*e2bSandbox], put: *e2b}
  /sandboxes/{sandbox}/paused-retention: {parameters: [*e2bSandbox], put: *e2b}
  /snapshots: {get: *e2b}
  /templates/{sandbox}: {parameters: [*e2bSandbox], delete: *e2b}
  /v3/templates:
    post: &e2bRefused {tags: [e2b], summary: "Refuse a part of E2B's control API that is not served", security: [{e2bKey: []}], responses: {"501": {description: What to do instead}}}
  /templates/aliases/{alias}:
    parameters: [&e2bAlias {name: alias, in: path, required: true, schema: {type: string}}]
    get: *e2bRefused
  /volumes: {get: *e2bRefused, post: *e2bRefused}
  /secrets: {get: *e2bRefused, post: *e2bRefused}
  /health:
    get: &e2bInside {tags: [e2b], summary: "Use the sandbox that the header E2b-Sandbox-Id names", security: [{e2bToken: []}], responses: *e2bReply}
  /files: {get: *e2bInside, post: *e2bInside}
  /process.Process/{method}:
    parameters: [&e2bMethod {name: method, in: path, required: true, schema: {type: string}}]
    post: *e2bInside
  /filesystem.Filesystem/{method}: {parameters: [*e2bMethod], post: *e2bInside}
  /execute: {post: *e2bInside}
  /contexts: {get: *e2bInside, post: *e2bInside}
  /contexts/{context}:
    parameters: [&e2bContext {name: context, in: path, required: true, schema: {type: string}}]
    delete: *e2bInside
  /contexts/{context}/restart: {parameters: [*e2bContext], post: *e2bInside}

  /healthz:
    get:
      operationId: getHealth
      summary: Say that the process is up
      security: []
      responses: {"200": {description: It is, content: *text}}
  /readyz:
    get:
      operationId: getReadiness
      summary: Say whether code can run
      security: []
      responses: {"200": {description: It can, content: *text}, default: *problem}
  /metrics:
    get:
      operationId: getMetrics
      summary: Read this process's metrics, which name no tenant
      responses: {"200": {description: Prometheus's text format, content: *text}, default: *problem}

components:
  securitySchemes:
    key: {type: http, scheme: bearer, description: From sandchain keys create}
    e2bKey: {type: apiKey, in: header, name: X-API-Key, description: From sandchain keys create --e2b}
    e2bToken: {type: apiKey, in: header, name: X-Access-Token, description: "From making a sandbox, or connecting to it"}
    token: {type: apiKey, in: query, name: token, description: "From POST /v1/tokens, for one URL"}
  responses:
    Problem:
      description: A refusal. Another tenant's things are 404; overload is 429 or 503.
      headers: {Retry-After: {description: Seconds to wait, schema: {type: integer}}}
      content:
        application/problem+json:
          schema:
            type: object
            required: [type, title, status, detail]
            properties:
              type: {type: string}
              title: {type: string}
              status: {type: integer}
              detail: {type: string, description: The cause and the remedy}
              error: {type: object, description: "The same in OpenAI's form, on its routes"}
  schemas:
    RequestType: {type: string, enum: [dev.sandchain.chat.requested, dev.sandchain.code.requested]}
    RequestData:
      oneOf: [{$ref: "#/components/schemas/ChatRequest"}, {$ref: "#/components/schemas/CodeRequest"}]
    ChatRequest:
      type: object
      required: [message]
      additionalProperties: false
      properties:
        message: {type: string}
        conversation: {type: string, description: Made if absent; also the name of its workspace}
        instructions: {type: string, description: "The caller's system prompt, under the same size limit as the message"}
        collections:
          type: array
          maxItems: 16
          items: {type: string, minLength: 1, maxLength: 128}
          description: The collections of documents to search. An empty list means none; if absent, the usual ones
    CodeRequest:
      type: object
      required: [code]
      additionalProperties: false
      properties:
        code: {type: string}
        workspace: {type: string, description: Keeps variables and files between executions}
        timeout_seconds: {type: number}
        language: {type: string, default: python, description: "python, bash, javascript, typescript, or that of any Jupyter kernel in the image"}
        context: {type: string, description: "Names one of the workspace's interpreters for the language. Contexts share files, and no variables"}
        env: {type: object, maxProperties: 256, additionalProperties: {type: string}, description: Environment variables for this execution alone}
        image: {type: string, description: "One of the server's images. A workspace keeps it; changing it keeps the files and loses the variables"}
        notebook: {type: boolean, description: "Gives the result outputs, where values, pictures and the uncaught error then go"}
        memory_mb: {type: integer, description: "The limit on memory, in MiB, from 128 to the operator's maximum. A workspace keeps it"}
    Ending:
      description: The data of code.completed, chat.answered or chat.failed
      oneOf: [*result, {$ref: "#/components/schemas/Answer"}, {$ref: "#/components/schemas/Failure"}]
    Run:
      type: object
      required: [id, status, created_at, events_url]
      properties:
        id: {type: string}
        status: &runStatus {type: string, enum: [running, done]}
        conversation: {type: string}
        workspace: {type: string}
        created_at: *time
        events_url: {type: string}
        type: &endingType {type: string, enum: [dev.sandchain.code.completed, dev.sandchain.chat.answered, dev.sandchain.chat.failed]}
        result: {$ref: "#/components/schemas/Ending"}
    Status: {type: string, enum: [pending, ok, error, timeout, out_of_memory, cancelled, unknown, not_run]}
    Result:
      type: object
      required: [execution_id, status, exit_code, stdout, stderr, truncated, files, state_reset, claim, sandbox_id, code_path, result_path, duration_ms]
      properties:
        execution_id: {type: string}
        language: {type: string}
        status: *status
        reason: {type: string, description: Explains an ending that the output does not}
        limit: {type: string, description: The limit that the code reached}
        exit_code: {type: integer}
        stdout: {type: string}
        stderr: {type: string}
        stdin: {type: string, description: What was written to a process that has no terminal}
        truncated: {type: boolean}
        files: *files
        displays:
          type: array
          description: Rich forms of values, such as a table's HTML. Never trust them.
          items: {type: object, properties: {media_type: {type: string}, text: {type: string}}}
        outputs:
          type: array
          description: With notebook, all that the code printed, showed and raised, in order. Never trust them.
          items:
            type: object
            required: [output_type]
            properties:
              output_type: {type: string, enum: [stream, display_data, execute_result, error]}
              name: {type: string, enum: [stdout, stderr]}
              text: {type: string}
              data: {type: object, description: "A value's forms, by media type"}
              metadata: {type: object}
              ename: {type: string}
              evalue: {type: string}
              traceback: {type: array, items: {type: string}}
        execution_count: {type: integer, description: "With notebook, the number of this execution in its interpreter"}
        connections:
          type: array
          items:
            type: object
            properties:
              host: {type: string}
              port: {type: integer}
              address: {type: string}
              allowed: {type: boolean}
              error: {type: string}
              bytes_sent: {type: integer}
              bytes_received: {type: integer}
              secrets: {type: string, description: "The names of those sent over it, separated by spaces"}
        activity:
          type: object
          description: What gVisor saw the code do. Absent where the back end cannot trace.
          required: [programs, read, written, truncated]
          properties:
            programs: {type: array, items: &strings {type: array, items: {type: string}}}
            read: *strings
            written: *strings
            truncated: {type: boolean}
        replay_of: {type: string, description: The execution that this one ran again}
        state_reset: {type: boolean, description: The variables of the context's earlier executions were gone}
        claim: {type: string}
        sandbox_id: {type: string}
        code_path: {type: string}
        result_path: {type: string}
        path: {type: string, description: Only in .result.json}
        duration_ms: {type: integer}
    File:
      type: object
      required: [name, media_type, size, sha256, url]
      properties:
        name: {type: string}
        media_type: {type: string}
        size: {type: integer}
        sha256: {type: string}
        url: {type: string, description: Relative to the server}
    Answer:
      type: object
      required: [answer, conversation, executions, sources, usage]
      properties:
        answer: {type: string, description: Markdown}
        prose: {type: string, description: "The start of answer, before the code and output that are appended to it"}
        conversation: {type: string}
        executions: &results {type: array, items: *result}
        sources: {type: array, items: {$ref: "#/components/schemas/Source"}}
        usage: {$ref: "#/components/schemas/Tokens"}
    Failure:
      type: object
      required: [error, conversation, executions]
      properties: {error: {type: string}, conversation: {type: string}, executions: *results}
    Document:
      type: object
      required: [collection, name, title, size, sha256, passages, embedding_model, ingested_at]
      properties:
        collection: {type: string}
        name: {type: string}
        title: {type: string}
        size: {type: integer}
        sha256: {type: string}
        passages: {type: integer}
        embedding_model: {type: string, description: Empty if it is indexed by keywords alone}
        ingested_at: {type: string, format: date-time}
        warning: {type: string, description: What part of the file could not be read}
    Source:
      type: object
      required: [title]
      properties:
        number: {type: integer, description: "The answer cites it as [number]"}
        title: {type: string}
        url: {type: string}
        collection: {type: string}
        document: {type: string}
        text: {type: string}
    Tokens:
      type: object
      required: [prompt_tokens, completion_tokens, total_tokens]
      properties:
        calls: {type: integer}
        prompt_tokens: {type: integer}
        completion_tokens: {type: integer}
        total_tokens: {type: integer}
        roles: {type: object, description: Each role's share, additionalProperties: {$ref: "#/components/schemas/Tokens"}}
    Conversation:
      type: object
      required: [id, title, created_at, updated_at]
      properties:
        id: {type: string}
        title: {type: string}
        created_at: *time
        updated_at: *time
        next_cursor: {type: string}
        exchanges:
          type: array
          items:
            type: object
            required: [run, message, asked_at, status]
            properties:
              run: {type: string}
              message: {type: string}
              asked_at: *time
              status: *runStatus
              type: *endingType
              result: {$ref: "#/components/schemas/Ending"}
    Execution:
      type: object
      required: [execution_id, status, run, workspace, started_at, duration_ms, code_url, meta_url, result_url]
      properties:
        execution_id: {type: string}
        language: {type: string}
        status: *status
        run: {type: string}
        workspace: {type: string}
        started_at: *time
        duration_ms: {type: integer}
        pruned: {type: boolean}
        action: {$ref: "#/components/schemas/Action"}
        code_url: {type: string}
        meta_url: {type: string}
        result_url: {type: string}
    Action:
      type: string
      description: What was done to a sandbox. Absent for code
      enum: [process, write, download, make_folder, move, remove, save, pause, resume, fork, open_port, end_context]
    Model:
      type: object
      required: [id, object, created, owned_by]
      properties: {id: {type: string}, object: {type: string}, created: {type: integer}, owned_by: {type: string}}
    Replay:
      type: object
      required: [execution_id, replay_of, earlier_cells, matches, differences, image_differs, notes]
      properties:
        execution_id: {type: string, description: The replay's own}
        replay_of: {type: string}
        earlier_cells: {type: integer}
        matches: {type: boolean}
        differences:
          type: array
          items:
            type: object
            required: [what, recorded, replayed]
            properties:
              what: {type: string, description: "status, exit_code, stdout, stderr, displays, outputs, or files/NAME"}
              recorded: {type: string, description: "A text from where it first differs, or a file's digest"}
              replayed: {type: string}
        image_differs: {type: boolean}
        notes: *strings
    RunSummary:
      type: object
      required: [id, status, request_type, workspace, key_id, created_at]
      properties:
        id: {type: string}
        status: *runStatus
        request_type: {$ref: "#/components/schemas/RequestType"}
        workspace: {type: string}
        key_id: {type: string}
        created_at: *time
        ended_at: *time
    Workspace:
      type: object
      required: [name, state, used_at, files, bytes, image, memory_mb, env, labels, state_reset]
      properties:
        name: {type: string}
        state: {type: string, enum: [running, paused, stopped]}
        used_at: *time
        files: {type: integer}
        bytes: {type: integer}
        image: {type: string, description: Empty for the server's default}
        memory_mb: {type: integer, description: 0 for the server's default}
        env: *env
        labels: *labels
        parent: {type: string, description: The workspace that it was forked from}
        state_reset: {type: boolean, description: Its variables and processes are gone. Its next execution clears this}
        reason: {type: string, description: Why they are gone}
    Context:
      type: object
      required: [language, name, last_execution_id]
      properties:
        language: {type: string}
        name: {type: string, description: Empty for the language's default context}
        last_execution_id: {type: string}
    Process:
      type: object
      required: [id, execution_id, pid, argv, terminal, started_at, status]
      properties:
        id: {type: string, description: The same in a fork of the workspace}
        execution_id: {type: string, description: Its action on record. In a fork it has a new one}
        pid: {type: integer, description: Inside the sandbox}
        argv: *strings
        cwd: {type: string}
        terminal: {type: boolean}
        label: {type: string}
        started_at: *time
        status: *status
        result: *result
    ProcessOutput:
      type: object
      required: [stream, offset, data]
      properties:
        stream: {type: string, enum: [stdout, stderr], description: A terminal has only stdout}
        offset: {type: integer, description: "The bytes of both streams that came before. If it is past the last piece's end, some were dropped"}
        data: {type: string, format: byte}
    TerminalSize:
      type: object
      required: [columns, rows]
      properties: {columns: &side {type: integer, minimum: 1, maximum: 10000}, rows: *side}
    Entry:
      type: object
      required: [path, type, size, mode, modified]
      properties:
        path: {type: string, description: Absolute}
        type: {type: string, enum: [file, folder, link, other]}
        size: {type: integer}
        mode: {type: integer, description: "The permission bits: 420 is 0o644"}
        modified: *time
        uid: {type: integer, description: Its owner. The sandbox's user has 1000}
        target: {type: string, description: Where a link leads}
        target_type: {type: string, enum: [file, folder, link, other], description: "What is there, if anything is"}
        attributes: {type: object, additionalProperties: {type: string}, description: Its extended attributes whose names begin with "user."}
    Change:
      type: object
      required: [name, type]
      properties:
        name: {type: string, description: Relative to the watched folder}
        type: {type: string, enum: [create, write, remove, rename, chmod], description: "A rename has the old name, and a create follows for the new"}
    Secret:
      type: object
      required: [name, hosts, placeholder, updated_at]
      properties: {name: {type: string}, hosts: *strings, placeholder: {type: string}, updated_at: *time}
    Usage:
      type: object
      required: [day, tenant, key_id, key_label, executions, sandbox_seconds, tokens, bytes]
      properties:
        day: {type: string, format: date, description: In UTC}
        tenant: {type: string}
        key_id: {type: string}
        key_label: {type: string}
        executions: {type: integer}
        sandbox_seconds: {type: number, description: The time for which its code ran}
        tokens: {type: integer}
        bytes: {type: integer, description: "Its uploads, and its executions' results and files"}
