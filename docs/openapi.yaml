openapi: 3.1.0
info:
  title: The Klamm lab
  version: "1"
  description: >-
    Breaks the cluster of a running `klamm lab`, and tells what became of its records. There is no authentication.
    So that no web page elsewhere can drive the lab, every request is refused whose Origin is not the lab's own, or
    whose Host is not localhost, an IP address, `--advertise` or an `--allow-host`.
servers:
  - url: http://127.0.0.1:8080

paths:
  /:
    get:
      operationId: page
      summary: The page, for a browser
      responses:
        "200":
          description: The page
          content:
            text/html:
              schema: { type: string }
        "403": { $ref: "#/components/responses/Foreign" }
        "501":
          description: This binary was built without its page. The text says why, and what to install
          content:
            text/plain:
              schema: { type: string }
        "503": { $ref: "#/components/responses/Unavailable" }

  /assets/{name}:
    get:
      operationId: asset
      summary: A script, a style sheet or a picture of the page
      parameters:
        - { name: name, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: The file, which never changes under its name
        "403": { $ref: "#/components/responses/Foreign" }
        "404": { $ref: "#/components/responses/Invalid" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /api/page:
    get:
      operationId: connect
      summary: The page's WebSocket. Its protocol is internal, and may change with any version
      responses:
        "101":
          description: The socket is open. There are at most 64 at once
        "400": { $ref: "#/components/responses/Invalid" }
        "403": { $ref: "#/components/responses/Foreign" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /api:
    get:
      operationId: index
      summary: The bootstrap servers and a list of the routes, for a person
      responses:
        "200":
          description: The list
          content:
            text/plain:
              schema: { type: string }
        "403": { $ref: "#/components/responses/Foreign" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /api/openapi.yaml:
    get:
      operationId: describe
      summary: This file
      responses:
        "200":
          description: This file
          content:
            application/yaml:
              schema: { type: string }
        "403": { $ref: "#/components/responses/Foreign" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /api/status:
    get:
      operationId: status
      summary: The ready line, with any brokers added since
      responses:
        "200":
          description: Clients can connect
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Status" }
        "403": { $ref: "#/components/responses/Foreign" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /api/actions:
    post:
      operationId: act
      summary: Does one action, as `klamm do` does, and replies once it has taken effect
      requestBody:
        required: true
        description: At most 64 KiB. `klamm do --help` lists the actions.
        content:
          application/json:
            schema:
              type: object
              required: [action]
              additionalProperties: false
              properties:
                action: { type: string }
            example: { action: kill leader orders-0 }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/Invalid" }
        "403": { $ref: "#/components/responses/Foreign" }
        "409":
          description: The cluster refused it, or what it waited for did not come true in time
          content:
            application/json:
              schema:
                type: object
                required: [failed]
                properties:
                  failed: { type: string }
        "413": { $ref: "#/components/responses/Invalid" }
        "415": { $ref: "#/components/responses/Invalid" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /api/audit:
    get:
      operationId: audit
      summary: The fate of every record so far, as `klamm audit --json` prints it
      parameters:
        - name: topic
          in: query
          description: Only the records of this topic
          schema: { type: string }
        - name: require
          in: query
          description: What must hold for the status to be 200
          style: form
          explode: false
          schema:
            type: array
            items: { type: string, enum: [no-loss, no-duplicates, in-order, no-skips] }
      responses:
        "200":
          description: The requirements are met, or there are none
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Audit" }
        "400": { $ref: "#/components/responses/Invalid" }
        "403": { $ref: "#/components/responses/Foreign" }
        "409":
          description: A requirement is broken
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Audit" }
        "422":
          description: None is known to be broken, but the evidence is empty, pending or forgotten
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Audit" }
        "503": { $ref: "#/components/responses/Unavailable" }

  /api/testimony:
    post:
      operationId: testify
      summary: Tells the audit what an application has sent and processed, in addition to earlier testimonies
      requestBody:
        required: true
        description: At most 4 MiB. Ids need a lab with `--record-id`.
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Testimony" }
            example: { topic: orders, group: billing, processed: [order-1, { partition: 0, offset: 1 }] }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/Invalid" }
        "403": { $ref: "#/components/responses/Foreign" }
        "413": { $ref: "#/components/responses/Invalid" }
        "415": { $ref: "#/components/responses/Invalid" }
        "503": { $ref: "#/components/responses/Unavailable" }

components:
  responses:
    Done:
      description: It has taken effect, in the way that the text says
      content:
        application/json:
          schema:
            type: object
            required: [done]
            properties:
              done: { type: string }
    Invalid:
      description: The request is wrong, too large or not JSON, and nothing was tried
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    Foreign:
      description: The Origin or the Host is not the lab's own
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }
    Unavailable:
      description: The lab is ending, or 128 requests are under way
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Error" }

  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: { type: string }

    Status:
      type: object
      properties:
        status: { type: string, const: ready }
        bootstrap: { type: string, description: "The value of bootstrap.servers; of two clusters, the first one's" }
        regions:
          description: The same for the brokers of each region that has any. Empty in a lab without regions
          type: object
          additionalProperties: { type: string }
        http: { type: string, description: The URL of this API }
        registry: { type: string, description: The URL of the Schema Registry }
        seed: { type: integer }

    Testimony:
      type: object
      required: [topic]
      additionalProperties: false
      properties:
        topic: { type: string }
        sent:
          description: The ids of the records that the application takes for safely sent
          type: array
          items: { type: string }
        group: { type: string, description: The group.id of the consumer; needed with `processed` }
        processed:
          description: Every record whose processing was finished, as often as that happened, by id or by place
          type: array
          items:
            oneOf:
              - type: string
              - type: object
                required: [partition, offset]
                properties:
                  partition: { type: integer, minimum: 0 }
                  offset: { type: integer, minimum: 0 }

    Audit:
      description: Counts of records. A record that was sent several times is one record.
      type: object
      properties:
        sent: { type: integer, description: The sum of the next four }
        acknowledged: { type: integer }
        refused: { type: integer, description: Only ever answered with an error that says it was not written }
        unknown: { type: integer, description: Neither acknowledged nor refused }
        unconfirmed: { type: integer, description: Sent with acks=0 }
        kept: { type: integer, description: "In the leader's log, or removed by retention, deletion or compaction" }
        lost: { type: integer, description: Acknowledged or testified to and not kept }
        dropped: { type: integer, description: Sent with acks=0 and not kept }
        duplicated: { type: integer, description: Kept more than once }
        reordered: { type: integer, description: In the log behind a record that was sent later }
        aborted: { type: integer, description: Written in a transaction that was aborted }
        pending: { type: integer, description: "In an open transaction, on its way, or in a partition without a leader" }
        delivered: { type: integer, description: Summed over the groups }
        redelivered: { type: integer, description: Summed over the groups }
        skipped: { type: integer, description: Summed over the groups }
        read_aborted: { type: integer, description: Summed over the groups }
        mirrored: { type: integer, description: With a copy in the other cluster }
        unmirrored: { type: integer, description: To be copied to the other cluster and not there yet }
        mirrored_twice: { type: integer, description: With more than one copy in the other cluster }
        mirrored_aborted: { type: integer, description: Copied though their transaction was aborted }
        looped: { type: integer, description: Copies that were copied back }
        left_behind: { type: integer, description: Summed over the failovers }
        read_twice: { type: integer, description: Summed over the failovers }
        torn: { type: integer, description: Committed transactions of which the other cluster has only a part }
        redelivered_inferred: { type: integer, description: The part of `redelivered` that is inferred from the wire }
        deleted: { type: integer, description: Sent to a topic that has been deleted since }
        identified: { type: integer, description: With the id that `--record-id` names }
        unidentified: { type: integer, description: Without the id that `--record-id` names }
        unmatched: { type: integer, description: Ids that a testimony calls processed and no stored record has }
        forgotten: { type: integer, description: Sendings that there was no more room for; they are in no other count }
        forgotten_before_ms: { type: [integer, "null"], description: Nothing is known from before this simulated time }
        forgotten_events: { type: integer }
        groups:
          type: array
          items: { $ref: "#/components/schemas/Group" }
        failovers:
          description: Each failover and failback, in order
          type: array
          items: { $ref: "#/components/schemas/Failover" }
        findings:
          description: The records with a bad fate
          type: array
          items: { $ref: "#/components/schemas/Finding" }
        findings_left_out: { type: integer }
        notes:
          description: What the reader should know of the evidence
          type: array
          items: { type: string }
        required:
          description: Present if the request has `require`
          type: object
          properties:
            verdict: { type: string, enum: [met, broken, unknown] }
            reason: { type: string }

    Group:
      description: What one group has made of one topic
      type: object
      properties:
        group: { type: string }
        topic: { type: string }
        cluster: { type: [string, "null"], description: Null in a lab of one cluster }
        basis: { type: string, enum: [history, wire, testimony], description: What the verdict rests on }
        delivered: { type: integer, description: "Processed. On the wire: served, and then committed past" }
        redelivered: { type: integer, description: The times that a record was processed again }
        skipped: { type: integer, description: "Gone past unprocessed. On the wire: committed past, and never served" }
        reordered: { type: integer, description: First processed after a later record }
        read_aborted: { type: integer, description: Delivered though its transaction was aborted }
        fetched: { type: integer, description: Served whether or not the application got that far }
        refetched: { type: integer, description: The times that a record was served again }
        shares_client_id: { type: boolean, description: Whether another group has a client of the same client.id }

    Failover:
      description: What one failover or failback has cost
      type: object
      properties:
        from: { type: string, description: The cluster that the clients left }
        to: { type: string }
        is_back: { type: boolean }
        began_ms: { type: integer, description: In simulated time }
        ended_ms: { type: [integer, "null"], description: Null while the clients wait for the new cluster }
        left_behind: { type: integer, description: Acknowledged on the old cluster and not on the new one at the end }
        arrived_later: { type: integer, description: The part of `left_behind` that has been copied since }
        torn: { type: integer, description: Committed transactions of which the new cluster had only a part then }
        read_twice: { type: integer, description: Summed over the groups }
        skipped: { type: integer, description: Summed over the groups }
        writers_without_service_ms:
          description: From the last acknowledgement on the old cluster to the first that its writers got on the new one
          type: [integer, "null"]
        readers_without_service_ms:
          description: From the last read on the old cluster to the first of its groups on the new one
          type: [integer, "null"]
        groups:
          type: array
          items:
            type: object
            properties:
              group: { type: string }
              read_twice: { type: integer, description: Processed on the old cluster and again on the new one }
              skipped: { type: integer, description: Reached on neither cluster and before where the group went on }
        only_in:
          description: For a failback, what each cluster held and the other did not
          type: array
          items:
            type: object
            properties:
              cluster: { type: string }
              topic: { type: string }
              partition: { type: integer }
              first: { type: integer, description: An offset }
              last: { type: integer }

    Finding:
      type: object
      properties:
        fate:
          type: string
          enum: [lost, dropped, duplicated, reordered, skipped, left-behind, torn, read-twice, mirrored-twice,
            mirrored-aborted, looped]
        cluster: { type: [string, "null"], description: Null in a lab of one cluster }
        topic: { type: string }
        partition: { type: [integer, "null"] }
        offsets:
          description: Where it is, or was promised to be
          type: array
          items: { type: integer }
        client: { type: [string, "null"], description: Its producer }
        group: { type: [string, "null"], description: "The group that skipped it, read it twice or processed it late" }
        id: { type: [string, "null"] }
        key: { type: [string, "null"] }
        value: { type: [string, "null"] }
        story: { type: string, description: What was seen to happen }
        run: { type: integer, description: Findings with the same number share their story }
