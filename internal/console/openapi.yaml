openapi: 3.1.0
info:
  title: tonnage serve
  version: '1'
  description: |
    Look at a cluster, approve its plans, and read who changed what. Each GET returns what the console's
    page of the same name shows, and is open to viewers. Each POST takes an approver.

    An unknown parameter or field is an error, as is a parameter on a POST. Answers may gain fields.
    Memory is in GiB, CPU in cores, and a share is a part of 1. A simulation's clock starts in 1970.
security: [{token: []}, {session: []}]

paths:
  /api/v1/status:
    get:
      operationId: getStatus
      summary: What the controller is doing
      responses:
        '200': {description: The answer., content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/cluster:
    get:
      operationId: getCluster
      summary: Findings, N+1, and every host by cluster and rack
      responses:
        '200': {description: The answer., content: {application/json: {schema: {$ref: '#/components/schemas/Overview'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/hosts:
    get:
      operationId: listHosts
      summary: A page of 100 hosts
      parameters:
        - {$ref: '#/components/parameters/q'}
        - {name: sort, in: query, description: 'id (default), state, rack, vms, cpu, memory or gpus; after a minus, the highest first.', schema: {type: string}}
        - {$ref: '#/components/parameters/page'}
      responses:
        '200': {description: The answer., content: {application/json: {schema: {$ref: '#/components/schemas/HostList'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/vms:
    get:
      operationId: listVMs
      summary: A page of 100 running VMs
      parameters:
        - {$ref: '#/components/parameters/q'}
        - {$ref: '#/components/parameters/vmSort'}
        - {$ref: '#/components/parameters/page'}
      responses:
        '200': {description: The answer., content: {application/json: {schema: {$ref: '#/components/schemas/VMList'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/search:
    get:
      operationId: search
      summary: The first page of the hosts and of the VMs that match
      parameters:
        - {$ref: '#/components/parameters/q'}
      responses:
        '200': {description: The answer., content: {application/json: {schema: {$ref: '#/components/schemas/Found'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/host:
    get:
      operationId: getHost
      summary: One host, with a page of its VMs
      parameters:
        - {$ref: '#/components/parameters/id'}
        - {$ref: '#/components/parameters/vmSort'}
        - {$ref: '#/components/parameters/page'}
      responses:
        '200': {description: The answer., content: {application/json: {schema: {$ref: '#/components/schemas/HostDetail'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/vm:
    get:
      operationId: getVM
      summary: One running VM, why it is where it is, and where it could go
      parameters:
        - {$ref: '#/components/parameters/id'}
      responses:
        '200': {description: The answer., content: {application/json: {schema: {$ref: '#/components/schemas/VMDetail'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/plan:
    get:
      operationId: getPlans
      summary: The plan that is proposed, the one in hand, and the last
      responses:
        '200': {description: The answer., content: {application/json: {schema: {$ref: '#/components/schemas/Plans'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/what-if:
    get:
      operationId: whatIf
      summary: Try a change on a copy of the cluster
      description: Hosts and VMs are added first, then hosts are drained, then lost. The answer is null if nothing is asked.
      parameters:
        - {name: lose, in: query, description: Hosts that fail., schema: {$ref: '#/components/schemas/HostNames'}}
        - {name: drain, in: query, description: Hosts to empty., schema: {$ref: '#/components/schemas/HostNames'}}
        - {name: vms, in: query, description: How many VMs to add., schema: {type: integer, minimum: 0, maximum: 20000}}
        - {name: vm, in: query, description: 'Each new VM, such as cpu=4,memory=16.', schema: {type: string}}
        - {name: hosts, in: query, description: How many hosts to add., schema: {type: integer, minimum: 0, maximum: 1000}}
        - {name: host, in: query, description: 'Each new host, such as cpu=32,memory=256.', schema: {type: string}}
      responses:
        '200': {description: The answer., content: {application/json: {schema: {anyOf: [{$ref: '#/components/schemas/WhatIf'}, {type: 'null'}]}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/maintenance:
    get:
      operationId: getMaintenance
      summary: How far rolling maintenance has come, and the waves of another
      parameters:
        - {name: hosts, in: query, description: Also plan the waves of these. Nothing is started., schema: {$ref: '#/components/schemas/HostNames'}}
      responses:
        '200': {description: The answer., content: {application/json: {schema: {$ref: '#/components/schemas/Maintenance'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/savings:
    get:
      operationId: getSavings
      summary: Energy, money and carbon, estimated from the hosts' power curves
      responses:
        '200': {description: The answer., content: {application/json: {schema: {$ref: '#/components/schemas/Savings'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/log:
    get:
      operationId: getLog
      summary: A page of 100 entries of the audit log, newest first
      parameters:
        - {name: before, in: query, description: The "older" of the page before., schema: {type: integer}}
        - {$ref: '#/components/parameters/logWords'}
        - {$ref: '#/components/parameters/logHost'}
        - {$ref: '#/components/parameters/logVM'}
        - {$ref: '#/components/parameters/since'}
        - {$ref: '#/components/parameters/until'}
      responses:
        '200': {description: The answer., content: {application/json: {schema: {$ref: '#/components/schemas/LogPage'}}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/log.csv:
    get:
      operationId: exportLogCSV
      summary: All the entries that match, oldest first, for a spreadsheet
      parameters:
        - {$ref: '#/components/parameters/logWords'}
        - {$ref: '#/components/parameters/logHost'}
        - {$ref: '#/components/parameters/logVM'}
        - {$ref: '#/components/parameters/since'}
        - {$ref: '#/components/parameters/until'}
      responses:
        '200': {description: 'A header, and a row for each entry. Text that a spreadsheet would take for a formula has an apostrophe before it.', content: {text/csv: {}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/log.jsonl:
    get:
      operationId: exportLogLines
      summary: All the entries that match, oldest first
      parameters:
        - {$ref: '#/components/parameters/logWords'}
        - {$ref: '#/components/parameters/logHost'}
        - {$ref: '#/components/parameters/logVM'}
        - {$ref: '#/components/parameters/since'}
        - {$ref: '#/components/parameters/until'}
      responses:
        '200': {description: 'An Entry on each line. If the log cannot be read to its end, the connection is broken.', content: {application/jsonl: {}}}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/plan/approve:
    post:
      operationId: approve
      summary: Have the proposed plan carried out, whole or in part
      description: 'It answers once the steps have been checked against the cluster, and before they are made: follow them with GET /api/v1/plan. A plan that is no longer the one proposed, or no longer holds, gets 409, as does the second of two approvals, and one that comes while other steps run. An approval that is not checked within four minutes, or before its caller hangs up, is withdrawn. During a pause or outside a window the steps wait.'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [id]
              properties:
                id: {type: string, description: That of the proposed plan.}
                steps: {type: array, minItems: 1, items: {type: integer, minimum: 1}, description: 'Their numbers, with those of all the steps that they need. Leave it out to approve all.'}
                why: {$ref: '#/components/schemas/Why'}
      responses:
        '200': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/plan/reject:
    post:
      operationId: reject
      summary: Drop the proposed plan, or withdraw an approval that waits
      description: A dropped plan is not proposed again while the controller wants the very same steps. A withdrawn one ends as stopped, and nothing is paused.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [id]
              properties:
                id: {type: string, description: 'That of the proposed plan, or of the approved plan or maintenance.'}
                why: {$ref: '#/components/schemas/Why'}
      responses:
        '200': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/plan/propose:
    post:
      operationId: propose
      summary: Propose a drain, or have the controller plan afresh
      description: The drain takes the place of the proposed plan, and waits for approval.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                drain: {$ref: '#/components/schemas/HostNames'}
                why: {$ref: '#/components/schemas/Why'}
      responses:
        '200': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/maintenance/start:
    post:
      operationId: startMaintenance
      summary: Approve rolling maintenance
      description: Each host is emptied and given to the command of --run. The moves are planned afresh before each wave.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [hosts]
              properties:
                hosts: {$ref: '#/components/schemas/HostNames'}
                resume: {type: boolean, description: Leave out those that an unfinished maintenance of the same hosts has done.}
                why: {$ref: '#/components/schemas/Why'}
      responses:
        '200': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/uncordon:
    post:
      operationId: uncordon
      summary: Let a host that tonnage has drained or cordoned take VMs again
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [host]
              properties:
                host: {type: string, description: Its id.}
                why: {$ref: '#/components/schemas/Why'}
      responses:
        '200': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/pause:
    post:
      operationId: pause
      summary: Begin no further step
      description: Steps under way go on. The pause outlasts a restart, and also holds apply, watch and maintain.
      requestBody:
        content:
          application/json: {schema: {type: object, properties: {why: {$ref: '#/components/schemas/Why'}}}}
      responses:
        '200': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/resume:
    post:
      operationId: resume
      summary: End a pause
      requestBody:
        content:
          application/json: {schema: {type: object, properties: {why: {$ref: '#/components/schemas/Why'}}}}
      responses:
        '200': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/stop:
    post:
      operationId: stop
      summary: Pause, and drop what is left of the plan or maintenance in hand
      requestBody:
        content:
          application/json: {schema: {type: object, properties: {why: {$ref: '#/components/schemas/Why'}}}}
      responses:
        '200': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/speed:
    post:
      operationId: setSpeed
      summary: Set a simulation's clock
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [speed]
              properties:
                speed: {type: number, minimum: 1, maximum: 86400, description: How many times faster than the wall's it runs.}
                why: {$ref: '#/components/schemas/Why'}
      responses:
        '200': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Error'}
  /api/v1/openapi.yaml:
    get:
      operationId: getOpenAPI
      summary: This file
      responses:
        '200': {description: The description of the API., content: {application/yaml: {}}}
        default: {$ref: '#/components/responses/Error'}
  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics
      responses:
        '200': {description: Prometheus's text format., content: {text/plain: {}}}
        default: {$ref: '#/components/responses/Error'}
  /healthz:
    get:
      operationId: getHealth
      summary: Whether the controller is well
      responses:
        '200': {description: The latest round made a plan., content: {text/plain: {}}}
        '503': {description: 'It did not, or the controller has halted.', content: {text/plain: {}}}
        default: {$ref: '#/components/responses/Error'}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: 'A token that tonnage user printed or, without --users, the one in the address that tonnage serve printed.'}
    session: {type: apiKey, in: cookie, name: tonnage-9750, description: 'What a browser gets on logging in. It is named for the port, with __Host- before it under https.'}

  parameters:
    id: {name: id, in: query, required: true, schema: {type: string}}
    q: {name: q, in: query, description: 'Words that must each be part of a name or a label, in any letter case. One such as rack=r1, state=off or host=a must be a whole label.', schema: {type: string, maxLength: 1000}}
    page: {name: page, in: query, description: From 1. One past the end gives the last., schema: {type: integer}}
    vmSort: {name: sort, in: query, description: 'id (default), name, host, cores, cpu, size, memory or gpus; after a minus, the highest first.', schema: {type: string}}
    logWords: {name: q, in: query, description: "Words that must each be in the entry, such as a person's name, a plan's id or an outcome.", schema: {type: string, maxLength: 1000}}
    logHost: {name: host, in: query, description: The id of a host., schema: {type: string}}
    logVM: {name: vm, in: query, description: The id of a VM., schema: {type: string}}
    since: {name: since, in: query, description: "A date in the server's zone, or how long ago, such as 7d.", schema: {type: string}}
    until: {name: until, in: query, description: As since. A date counts to its end., schema: {type: string}}

  responses:
    Done:
      description: It is done. This is the status afterwards.
      content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}
    Error:
      description: |
        - 400: a parameter or a field is wrong.
        - 401: there is no login, or the token is not known.
        - 403: a viewer asked for a change, or the request came from another site.
        - 404: there is no such path, host or VM.
        - 409: it comes too late or at the wrong time, or the console was started without --apply.
        - 413: the body is over 1 MiB.
        - 421: the console does not go by the name in the Host header.
        - 429: too many requests; see Retry-After.
        - 500: the cluster or the state folder failed.
        - 503: the cluster has not been read yet, or a search did not end in time; see Retry-After.
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}

  schemas:
    Texts: {type: array, items: {type: string}}
    Time: {type: string, format: date-time}
    Why: {type: string, maxLength: 1000, description: 'A note for the audit log, of up to 1,000 bytes.'}
    HostNames: {type: array, items: {type: string}, description: 'Ids of hosts, labels such as rack=r1, or all. In an address, commas may stand between them.'}
    StepKind: {type: string, enum: [power_on, repair, move, power_off], description: A repair is a move that mends a fault or drains a host.}
    Status:
      type: object
      required: [kind, source, goal, time, acts, alone, pause, closed, trouble, ended, faults, waiting, work]
      properties:
        kind: {type: string, enum: [cluster, simulation, snapshot]}
        source: {type: string}
        goal: {type: string}
        time: {$ref: '#/components/schemas/Time', description: "Now, by the cluster's clock."}
        seen: {$ref: '#/components/schemas/Time', description: When the cluster was last read.}
        speed: {type: number, description: That of a simulation's clock.}
        acts: {type: boolean, description: Approved steps are carried out.}
        alone: {type: array, items: {$ref: '#/components/schemas/StepKind'}, description: The kinds of step that need no person.}
        pause: {anyOf: [{$ref: '#/components/schemas/Pause'}, {type: 'null'}]}
        closed: {type: string, description: 'Why nothing but waking hosts may begin now, or empty.'}
        trouble: {type: string, description: 'Why the latest round made no plan, or empty.'}
        ended: {type: boolean, description: The simulation is over.}
        faults: {type: integer, description: How many findings there are.}
        waiting: {type: integer, description: How many steps are proposed.}
        work: {anyOf: [{$ref: '#/components/schemas/Work'}, {type: 'null'}]}
    Pause:
      type: object
      required: [who, since]
      properties:
        who: {type: string}
        since: {$ref: '#/components/schemas/Time'}
    Work:
      type: object
      description: The plan or maintenance that is approved or runs.
      required: [id, kind, running, done, of]
      properties:
        id: {type: string}
        kind: {type: string, enum: [plan, maintenance]}
        running: {type: boolean}
        done: {type: integer, description: 'Steps, or for a maintenance hosts.'}
        of: {type: integer}
    Use:
      type: object
      required: [capacity, allocated, used]
      properties:
        capacity: {type: number}
        allocated: {type: number}
        used: {type: [number, 'null'], description: It is null where nothing was measured.}
    Host:
      type: object
      required: [id, state, cluster, rack, vms, cpu, memory, gpus, faults]
      properties:
        id: {type: string}
        state: {type: string, description: 'on, off, booting, shutting-down, unknown, maintenance or cordoned; absent before a what-if adds it.'}
        cluster: {type: string}
        rack: {type: string}
        vms: {type: integer}
        cpu: {$ref: '#/components/schemas/Use'}
        memory: {$ref: '#/components/schemas/Use'}
        gpus: {$ref: '#/components/schemas/Use'}
        faults: {type: integer, description: How many findings name it.}
    VM:
      type: object
      required: [id, name, host, cpu, memory, gpus, fixed, moving_to]
      properties:
        id: {type: string}
        name: {type: string}
        host: {type: string, description: Empty while it waits for one.}
        cpu: {$ref: '#/components/schemas/Use'}
        memory: {$ref: '#/components/schemas/Use'}
        gpus: {$ref: '#/components/schemas/Use'}
        fixed: {type: string, description: 'Why it must never move, or empty.'}
        moving_to: {type: string}
    HostList:
      type: object
      required: [rows, total, page, pages]
      properties:
        rows: {type: array, items: {$ref: '#/components/schemas/Host'}}
        total: {type: integer, description: How many match.}
        page: {type: integer}
        pages: {type: integer}
    VMList:
      type: object
      required: [rows, total, page, pages]
      properties:
        rows: {type: array, items: {$ref: '#/components/schemas/VM'}}
        total: {type: integer, description: How many match.}
        page: {type: integer}
        pages: {type: integer}
    Found:
      type: object
      required: [hosts, vms]
      properties:
        hosts: {$ref: '#/components/schemas/HostList'}
        vms: {$ref: '#/components/schemas/VMList'}
    Finding:
      type: object
      required: [kind, text, hosts, vms]
      properties:
        kind: {type: string, description: 'Such as broken-rule, overfull, stranded, unreachable, unsurvivable or note.'}
        text: {type: string}
        hosts: {$ref: '#/components/schemas/Texts', description: Up to 8 of those that it is about.}
        vms: {$ref: '#/components/schemas/Texts'}
    Spare:
      type: object
      description: Whether the cluster would survive the failures that it should.
      required: [verdict, rule, required, text]
      properties:
        verdict: {type: string, enum: [holds, lost, unknown]}
        rule: {type: string}
        required: {type: boolean, description: 'A rule asks for it. Without one, the loss of one host is tried.'}
        text: {type: string}
    Totals:
      type: object
      description: The load is that of the hosts that are awake.
      required: [hosts, awake, vms, cpu, memory, gpus]
      properties:
        hosts: {type: integer}
        awake: {type: integer}
        vms: {type: integer}
        cpu: {$ref: '#/components/schemas/Use'}
        memory: {$ref: '#/components/schemas/Use'}
        gpus: {$ref: '#/components/schemas/Use'}
    Standing:
      type: object
      required: [findings, notes, spare, totals]
      properties:
        findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
        notes: {type: array, items: {$ref: '#/components/schemas/Finding'}, description: These are no faults.}
        spare: {$ref: '#/components/schemas/Spare'}
        totals: {$ref: '#/components/schemas/Totals'}
    Overview:
      type: object
      required: [findings, notes, spare, totals, warnings, racks]
      properties:
        findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
        notes: {type: array, items: {$ref: '#/components/schemas/Finding'}, description: These are no faults.}
        spare: {$ref: '#/components/schemas/Spare'}
        totals: {$ref: '#/components/schemas/Totals'}
        warnings: {$ref: '#/components/schemas/Texts', description: What the source left out or in doubt.}
        racks: {type: array, items: {$ref: '#/components/schemas/Rack'}}
    Rack:
      type: object
      required: [cluster, rack, totals, hosts]
      properties:
        cluster: {type: string}
        rack: {type: string}
        totals: {$ref: '#/components/schemas/Totals'}
        hosts: {type: array, items: {$ref: '#/components/schemas/Host'}}
    Rule:
      type: object
      required: [text, prefer, broken]
      properties:
        text: {type: string}
        prefer: {type: boolean, description: 'It is a wish, which may be broken.'}
        broken: {type: boolean}
    Series:
      type: object
      description: Use as a share of the size.
      required: [end, step_seconds, past, forecast]
      properties:
        end: {$ref: '#/components/schemas/Time', description: When the past ends and the forecast begins.}
        step_seconds: {type: number}
        past: {type: array, items: {type: [number, 'null']}, description: 'Up to a week, oldest first, with null for a gap.'}
        forecast: {type: array, items: {$ref: '#/components/schemas/Estimate'}, description: Up to a day.}
    Estimate:
      type: object
      required: [mean, deviation]
      properties:
        mean: {type: number}
        deviation: {type: number, description: The standard deviation of its error.}
    History:
      type: object
      required: [cpu, memory]
      properties:
        cpu: {$ref: '#/components/schemas/Series'}
        memory: {$ref: '#/components/schemas/Series'}
    HostDetail:
      type: object
      required: [host, facts, vms, labels, findings, rules, history, planned, log]
      properties:
        host: {$ref: '#/components/schemas/Host'}
        facts: {$ref: '#/components/schemas/Texts'}
        vms: {$ref: '#/components/schemas/VMList'}
        labels: {$ref: '#/components/schemas/Texts'}
        findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
        rules: {type: array, items: {$ref: '#/components/schemas/Rule'}}
        history: {$ref: '#/components/schemas/History'}
        planned: {type: array, items: {$ref: '#/components/schemas/Step'}, description: Its steps in the plan on show.}
        log: {type: array, items: {$ref: '#/components/schemas/Entry'}, description: 'Its latest, newest first.'}
    VMDetail:
      type: object
      required: [vm, why, targets, takers, refusals, labels, findings, rules, history, planned, log]
      properties:
        vm: {$ref: '#/components/schemas/VM'}
        why: {$ref: '#/components/schemas/Texts', description: Why it is where it is.}
        targets: {type: array, items: {$ref: '#/components/schemas/Host'}, description: The emptiest ten of the hosts that would take it.}
        takers: {type: integer, description: How many would.}
        refusals: {type: array, items: {$ref: '#/components/schemas/Refusal'}}
        labels: {$ref: '#/components/schemas/Texts'}
        findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
        rules: {type: array, items: {$ref: '#/components/schemas/Rule'}}
        history: {$ref: '#/components/schemas/History'}
        planned: {type: array, items: {$ref: '#/components/schemas/Step'}, description: Its steps in the plan on show.}
        log: {type: array, items: {$ref: '#/components/schemas/Entry'}, description: 'Its latest, newest first.'}
    Refusal:
      type: object
      description: The hosts that will not take a VM for one cause.
      required: [example, count, hosts]
      properties:
        example: {type: string, description: The reason of the first.}
        count: {type: integer}
        hosts: {$ref: '#/components/schemas/Texts', description: Up to 8.}
    Plans:
      type: object
      required: [proposed, approved, running, last]
      properties:
        proposed: {anyOf: [{$ref: '#/components/schemas/Order'}, {type: 'null'}], description: 'It waits for approval, and may have no steps.'}
        approved: {anyOf: [{$ref: '#/components/schemas/Order'}, {type: 'null'}], description: "A person's, until it ends."}
        running: {anyOf: [{$ref: '#/components/schemas/Order'}, {type: 'null'}]}
        last: {anyOf: [{$ref: '#/components/schemas/Order'}, {type: 'null'}], description: The latest that a person approved and that has ended.}
    Order:
      type: object
      description: A plan, or a rolling maintenance.
      required: [id, kind, made, goal, evicts, hosts, steps, approved, done, blocked, notes, asked_by, by, outcome, cause, effect]
      properties:
        id: {type: string, description: It stands for exactly these steps.}
        kind: {type: string, enum: [plan, maintenance]}
        made: {$ref: '#/components/schemas/Time'}
        goal: {type: string}
        evicts: {type: boolean, description: 'A move stops a pod, and the cluster chooses where its replacement runs.'}
        hosts: {$ref: '#/components/schemas/Texts', description: 'Those that the plan leaves drained, or those of the maintenance.'}
        steps: {type: array, items: {$ref: '#/components/schemas/Step'}}
        approved: {type: integer, description: How many steps are.}
        done: {type: integer}
        blocked: {type: array, items: {$ref: '#/components/schemas/Stuck'}, description: VMs that should move and cannot.}
        notes: {$ref: '#/components/schemas/Texts'}
        asked_by: {type: string, description: Empty for a plan of the controller's own.}
        by: {type: string, description: Who approved it.}
        outcome: {type: string, description: 'Empty until it ends; then done, failed, refused, stale, stopped or interrupted.'}
        cause: {type: string}
        effect: {anyOf: [{$ref: '#/components/schemas/Comparison'}, {type: 'null'}], description: 'Of all the steps of a proposal, and otherwise of those that are approved. Only the plan that runs, or else is approved or proposed, has it.'}
    Step:
      type: object
      required: [number, action, kind, host, status, needs, by]
      properties:
        number: {type: integer, description: From 1.}
        action: {type: string, enum: [power on, move, power off]}
        kind: {$ref: '#/components/schemas/StepKind'}
        vm: {type: string}
        name: {type: string, description: The VM's.}
        from: {type: string}
        host: {type: string, description: 'The target of a move, or the host that is switched.'}
        status: {type: string, enum: [planned, under way, done, done before, failed, refused, held back, deferred]}
        reason: {type: string, description: Why the plan wants it.}
        cause: {type: string, description: Why it is not done.}
        copies_gib: {type: number, description: What the move copies.}
        disks_gib: {type: number, description: The part of that which is local disks.}
        needs: {type: array, items: {type: integer}, description: The numbers of the steps without which it cannot be made.}
        by: {type: string, description: 'Who approved it, or empty.'}
    Stuck:
      type: object
      required: [vm, reason]
      properties:
        vm: {type: string}
        reason: {type: string}
    Comparison:
      type: object
      required: [before, after, hosts]
      properties:
        before: {$ref: '#/components/schemas/Standing'}
        after: {$ref: '#/components/schemas/Standing'}
        hosts: {type: array, items: {$ref: '#/components/schemas/Change'}, description: Those that differ.}
    Change:
      type: object
      required: [before, after]
      properties:
        before: {$ref: '#/components/schemas/Host'}
        after: {$ref: '#/components/schemas/Host'}
    WhatIf:
      type: object
      required: [ok, verdict, placed, stuck, effect]
      properties:
        ok: {type: boolean, description: 'Every VM has a host at the end, and the drained hosts are empty.'}
        verdict: {$ref: '#/components/schemas/Texts'}
        placed: {type: array, items: {$ref: '#/components/schemas/Placed'}, description: 'One way that keeps the rules, of perhaps many.'}
        stuck: {type: array, items: {$ref: '#/components/schemas/Stuck'}}
        effect: {$ref: '#/components/schemas/Comparison'}
    Placed:
      type: object
      required: [vm, from, host, how]
      properties:
        vm: {type: string}
        from: {type: string}
        host: {type: string}
        how: {type: string, enum: [new, moved, restarted]}
    Maintenance:
      type: object
      required: [progress, order, can_start, plan]
      properties:
        progress: {type: array, items: {$ref: '#/components/schemas/Progress'}, description: 'Of the maintenance that has begun, whoever runs it.'}
        order: {anyOf: [{$ref: '#/components/schemas/Order'}, {type: 'null'}], description: 'The one that this console has in hand, or else its last.'}
        can_start: {type: boolean}
        plan: {anyOf: [{$ref: '#/components/schemas/Waves'}, {type: 'null'}], description: For the hosts that were named.}
    Progress:
      type: object
      required: [host, phase, wave]
      properties:
        host: {type: string}
        phase: {type: string, enum: [waiting, draining, working, returning, back]}
        wave: {type: integer, description: 'From 1, or 0 while it is in none.'}
    Waves:
      type: object
      description: What tonnage maintain --json prints.
      required: [version, acted, bound]
      properties:
        version: {type: integer}
        acted: {type: boolean}
        waves: {type: array, items: {$ref: '#/components/schemas/Wave'}}
        bound: {type: integer, description: No plan has fewer waves.}
        left: {type: array, items: {$ref: '#/components/schemas/HostLeft'}, description: Hosts that cannot be emptied.}
        done: {$ref: '#/components/schemas/Texts'}
        notes: {$ref: '#/components/schemas/Texts'}
    Wave:
      type: object
      required: [hosts, power_on, moves]
      properties:
        hosts: {$ref: '#/components/schemas/Texts'}
        power_on: {$ref: '#/components/schemas/Texts'}
        moves: {type: array, items: {$ref: '#/components/schemas/WaveMove'}}
    WaveMove:
      type: object
      required: [vm, from, to, reason, after]
      properties:
        vm: {type: string}
        name: {type: string}
        from: {type: string}
        to: {type: string}
        disk_bytes: {type: integer}
        gpu_devices: {type: array, items: {type: integer}}
        reason: {type: string}
        after: {type: array, items: {type: integer}, description: 'The moves of this wave that it waits for, counted from 1.'}
    HostLeft:
      type: object
      required: [host, reason]
      properties:
        host: {type: string}
        reason: {type: string}
    Savings:
      type: object
      required: [known, total, hourly, asleep, may_sleep]
      properties:
        known: {type: boolean, description: Some host has a power curve.}
        total: {$ref: '#/components/schemas/Period'}
        hourly: {type: array, items: {$ref: '#/components/schemas/Period'}, description: 'Up to five weeks, oldest first.'}
        asleep: {type: integer, description: How many hosts are off now.}
        may_sleep: {type: integer}
    Period:
      type: object
      required: [start, hours, used, saved]
      properties:
        start: {$ref: '#/components/schemas/Time'}
        hours: {type: number, description: How long it was watched.}
        used: {$ref: '#/components/schemas/Tally'}
        saved: {$ref: '#/components/schemas/Tally', description: The idle draw of the hosts that tonnage powered off.}
    Tally:
      type: object
      required: [kwh, cost, carbon_kg]
      properties:
        kwh: {type: number}
        cost: {type: number}
        carbon_kg: {type: number}
    LogPage:
      type: object
      required: [entries, older]
      properties:
        entries: {type: array, items: {$ref: '#/components/schemas/Entry'}}
        older: {type: integer, description: Pass it as "before" for the next page. It is 0 on the last.}
    Entry:
      type: object
      required: [version, time, who, via, action, what, outcome]
      properties:
        version: {type: integer}
        time: {$ref: '#/components/schemas/Time'}
        who: {type: string}
        via: {type: string, description: The command.}
        action: {type: string, description: 'A word or two, such as move or approve.'}
        what: {type: string}
        vm: {type: string}
        from: {type: string}
        host: {type: string}
        why: {type: string}
        plan: {type: string, description: The same for the entries of one plan.}
        outcome: {type: string, description: 'A step has one entry as begun, before the cluster is asked, and one for its end, such as done or failed. A line that cannot be read is damaged.'}
        cause: {type: string}
