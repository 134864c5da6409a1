# What the OpenAPI document says of the API as a whole.
openapiOptions:
  file:
    - file: serac/v1/admin.proto
      option: &shared
        info: {title: Serac, version: v1}
        securityDefinitions:
          security:
            bearer: {type: TYPE_API_KEY, in: IN_HEADER, name: Authorization, description: "Bearer, a space, and a static or OIDC token."}
        security:
          - securityRequirement: {bearer: {}}
        responses:
          default:
            description: What went wrong, and what to do about it.
            schema: {jsonSchema: {ref: .serac.v1.Problem}}
    - {file: serac/v1/events.proto, option: *shared}
    - {file: serac/v1/lake.proto, option: *shared}
    - {file: serac/v1/ledger.proto, option: *shared}
    - {file: serac/v1/policies.proto, option: *shared}
    - {file: serac/v1/runs.proto, option: *shared}
    - {file: serac/v1/tables.proto, option: *shared}
    - {file: serac/v1/telemetry.proto, option: *shared}
