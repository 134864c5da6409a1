version: v2
plugins:
  - local: [go, tool, protoc-gen-go]
    out: gen
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-go-grpc]
    out: gen
    opt: paths=source_relative
  # The gateway has a package of its own, so that clients of gen/serac do not link it.
  - local: [go, tool, protoc-gen-grpc-gateway]
    out: gen/gateway
    opt: [paths=source_relative, standalone=true, grpc_api_configuration=proto/gateway.yaml]
    strategy: all
  - local: [go, tool, protoc-gen-openapiv2]
    out: gen/openapi
    opt:
      - grpc_api_configuration=proto/gateway.yaml
      - openapi_configuration=proto/openapi.yaml
      - allow_merge=true
      - merge_file_name=serac
      - openapi_naming_strategy=simple
      - simple_operation_ids=true
      - disable_default_errors=true
    strategy: all
    exclude_types: [serac.worker.v1]
inputs:
  - directory: proto
