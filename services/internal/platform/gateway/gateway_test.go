package gateway_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/serac-lakehouse/serac/gen/openapi"
	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/manualtest"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/gateway"
)

// api is the gateway in front of a server that notes each call as its method's name and its requests.
type api struct {
	t     *testing.T
	url   string
	calls chan string
}

// serve answers with answer, or with an empty response if that is nil.
func serve(t *testing.T, answer func(grpc.ServerStream) error) api {
	calls := make(chan string, 1)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		path, _ := grpc.Method(stream.Context())
		found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(path[1:], "/", ".")))
		if err != nil {
			return err
		}
		method := found.(protoreflect.MethodDescriptor)
		call := string(method.Name())
		for {
			request := dynamicpb.NewMessage(method.Input())
			if err := stream.RecvMsg(request); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return err
			}
			call += " " + compact(request)
		}
		calls <- call
		if answer != nil {
			return fault.ToStatus(answer(stream))
		}
		return stream.SendMsg(dynamicpb.NewMessage(method.Output()))
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	handler, err := gateway.New(conn)
	require.NoError(t, err)
	web := httptest.NewServer(handler)
	t.Cleanup(func() {
		web.Close()
		_ = conn.Close()
		server.Stop()
	})
	return api{t: t, url: web.URL, calls: calls}
}

func compact(message proto.Message) string {
	text, _ := json.Marshal(json.RawMessage(protojson.Format(message)))
	return string(text)
}

// send takes "METHOD PATH [BODY]", and returns the status with the body.
func (a api) send(line string) (answer string, header http.Header) {
	parts := append(strings.SplitN(line, " ", 3), "")
	// Hiding the body's length makes it arrive in chunks.
	request, err := http.NewRequestWithContext(a.t.Context(), parts[0], a.url+parts[1], io.MultiReader(strings.NewReader(parts[2])))
	require.NoError(a.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded") // What curl -d says.
	if strings.HasSuffix(parts[1], "cloudevents") {
		request.Header.Set("Content-Type", "application/cloudevents+json")
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(a.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(a.t, err)
	return fmt.Sprint(response.StatusCode, " ", string(body)), response.Header
}

func TestEveryPublicRPCHasARouteThatReachesItAndIsInTheManual(t *testing.T) {
	var document struct {
		Paths map[string]map[string]struct{ OperationID string }
	}
	require.NoError(t, json.Unmarshal([]byte(openapi.Document), &document))
	routes := map[string]string{}
	for path, operations := range document.Paths {
		for verb, operation := range operations {
			routes[operation.OperationID] = strings.ToUpper(verb) + " " + path
		}
	}

	api := serve(t, nil)
	var walked []string
	protoregistry.GlobalFiles.RangeFilesByPackage("serac.v1", func(file protoreflect.FileDescriptor) bool {
		for service := range file.Services().Len() {
			methods := file.Services().Get(service).Methods()
			for index := range methods.Len() {
				name := string(methods.Get(index).Name())
				require.Contains(t, routes, name, "add it to proto/gateway.yaml")
				answer, _ := api.send(regexp.MustCompile(`{\w+}`).ReplaceAllString(routes[name], "lake.db.t"))
				require.Regexp(t, "^200 ", answer, name)
				require.Equal(t, name, strings.Fields(<-api.calls)[0])
				walked = append(walked, fmt.Sprintf("%s/%s: %s", file.Services().Get(service).Name(), name, routes[name]))
			}
		}
		return true
	})
	require.Len(t, routes, len(walked))

	var documented []manualtest.Passage
	var service string
	for _, row := range manualtest.Read(t, "docs/api.md").Rows("RPC") {
		service = cmp.Or(row.Cells["Service"].Text, service)
		documented = append(documented, manualtest.Passage{Place: row.Place, Text: service + "/" + row.Cells["RPC"].Text + ": " + row.Cells["Route"].Text})
	}
	manualtest.Agree(t, documented, walked, "the routes of docs/api.md")
}

func TestPathsQueriesAndBodiesBecomeRequests(t *testing.T) {
	api := serve(t, nil)
	for line, want := range map[string]string{
		"GET /v1/tables?match=lake.*&page_size=2&pageToken=t&statuses=HEALTH_STATUS_CRITICAL": `ListTables {"match":"lake.*","pageSize":2,"pageToken":"t","statuses":["HEALTH_STATUS_CRITICAL"]}`,
		"GET /v1/tables/lake.db.a%2Fb%20c:d%25":                                               `GetTable {"name":"lake.db.a/b c:d%"}`,
		"GET /v1/audit?startTime=2026-01-02T03:04:05Z":                                        `ListAudit {"startTime":"2026-01-02T03:04:05Z"}`,
		"DELETE /v1/policies/lake.db.*":                                                       `DeletePolicy {"match":"lake.db.*"}`,
		`POST /v1/runs {"table": "lake.db.t", "dry_run": true}`:                               `StartRun {"table":"lake.db.t","dryRun":true}`,
		`POST /v1/runs/7:approve {"comment": "fine"}`:                                         `ApproveRun {"id":"7","comment":"fine"}`,
		`POST /v1/cloudevents {"id": "1", "type": "updateTable"}`:                             `NotifyCloudEvent {"event":{"id":"1","type":"updateTable"}}`,
		"POST /v1/scans:stream {\"scans\": [{}]}\n{}\n":                                       `StreamScans {"scans":[{}]} {}`,
	} {
		answer, _ := api.send(line)
		require.Regexp(t, "^200 ", answer, line)
		require.Equal(t, want, <-api.calls)
	}
}

func TestBadRequestsAreRefusedByNameAndReachNoService(t *testing.T) {
	api := serve(t, nil)
	for line, want := range map[string]string{
		"GET /v1/tables?mach=lake":                       `^400 .*unknown query parameter \\"mach\\".*This route takes match, pageSize`,
		"GET /v1/tables/a?name=b":                        `^400 .*\\"name\\".*takes none`,
		"GET /v1/runs/7:watch?follow=1":                  `^400 {"message":"unknown query parameter \\"follow\\"`,
		"GET /v1/tables?pageSize=many":                   `^400 .*page_size`,
		"GET /v1/tables?match=a;b":                       `^400 .*semicolon`,
		`GET /v1/tables {"match": "a"}`:                  `^400 .*takes no body`,
		`POST /v1/runs?dryRun=true {"table": "a"}`:       `^400 .*dryRun.*JSON body`,
		`POST /v1/runs {"table": "a", "dry": true}`:      `^400 {"message":"the body is not valid: unknown field \\"dry\\""`,
		`POST /v1/runs {"steps": ["STEP_POLISH"]}`:       `^400 .*STEP_POLISH`,
		`POST /v1/runs {"table": "a"}{"dryRun": true}`:   `^400 .*goes on after`,
		`POST /v1/tables:pause {"match": "a"`:            `^400 .*not valid`,
		`POST /v1/tables:pause match=a`:                  `^400 .*not valid`,
		`POST /v1/cloudevents [1]`:                       `^400 .*not valid`,
		"POST /v1/scans " + strings.Repeat(" ", 8<<20+1): `^413 .*8 MiB`,
		"GET /v1/tabels":                                 `^404 .*no route GET /v1/tabels.*openapi.json`,
		"POST /v1/caller":                                `^405 `,
	} {
		answer, header := api.send(line)
		require.Regexp(t, want, answer)
		require.Equal(t, "application/json", header.Get("Content-Type"))
		require.Empty(t, api.calls, want)
	}
}

func TestEachClassOfErrorHasItsStatus(t *testing.T) {
	for class, code := range map[fault.Class]int{
		fault.Failed: 500, fault.Usage: 400, fault.NotFound: 404, fault.Transient: 503, fault.Stale: 409,
		fault.Unsupported: 422, fault.Unsafe: 409, fault.Unauthenticated: 401, fault.Denied: 403,
	} {
		api := serve(t, func(grpc.ServerStream) error { return fault.New(class, "broken").WithRemedy("Mend it.") })
		for _, line := range []string{"GET /v1/runs/7", "GET /v1/runs/7:watch"} {
			answer, _ := api.send(line)
			require.Equal(t, fmt.Sprintln(code, `{"message":"broken","remedy":"Mend it."}`), answer)
			<-api.calls
		}
	}
}

func TestAnErrorHasItsReason(t *testing.T) {
	api := serve(t, func(grpc.ServerStream) error { return fault.New(fault.Stale, "busy").WithReason(fault.TableBusy) })
	answer, _ := api.send("GET /v1/runs/7")
	require.Equal(t, fmt.Sprintln(409, `{"message":"busy","remedy":"","reason":"TABLE_BUSY"}`), answer)
}

func TestAWatchSendsEachLineAsItComes(t *testing.T) {
	opened, markOpened := context.WithCancel(t.Context())
	defer markOpened()
	firstRead, markRead := context.WithCancel(t.Context())
	defer markRead()
	api := serve(t, func(stream grpc.ServerStream) error {
		if err := stream.SendHeader(nil); err != nil {
			return err
		}
		<-opened.Done()
		if err := stream.SendMsg(&seracv1.WatchRunResponse{Run: &seracv1.Run{Id: "7"}}); err != nil {
			return err
		}
		<-firstRead.Done()
		return fault.New(fault.Transient, "draining").WithRemedy("Watch again.")
	})
	response, err := http.Get(api.url + "/v1/runs/7:watch")
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, "application/x-ndjson", response.Header.Get("Content-Type"))
	markOpened()
	lines := bufio.NewScanner(response.Body)
	require.True(t, lines.Scan())
	require.Regexp(t, `^{"result":{"run":{"id":"7",.*}$`, lines.Text())
	markRead()
	require.True(t, lines.Scan())
	require.Equal(t, `{"error":{"message":"draining","remedy":"Watch again."}}`, lines.Text())
	require.False(t, lines.Scan())
}
