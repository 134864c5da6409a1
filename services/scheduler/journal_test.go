package scheduler

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
	"github.com/serac-lakehouse/serac/services/internal/platform/sqldb/sqltest"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

// guardedDoor is a scheduler's listener, which callers pass with a token.
type guardedDoor struct {
	*grpc.ClientConn
	// methods are all that the scheduler registered.
	methods []string
	server  grpc.ServiceRegistrar
}

func (d *guardedDoor) RegisterService(service *grpc.ServiceDesc, implementation any) {
	for _, method := range service.Methods {
		d.methods = append(d.methods, "/"+service.ServiceName+"/"+method.MethodName)
	}
	for _, stream := range service.Streams {
		d.methods = append(d.methods, "/"+service.ServiceName+"/"+stream.StreamName)
	}
	d.server.RegisterService(service, implementation)
}

func testToken(name string) string { return name + strings.Repeat("-0123456789", 4) }

func (w *world) bearing(name string) context.Context {
	return metadata.AppendToOutgoingContext(w.ctx(), "authorization", "Bearer "+testToken(name))
}

// openDoor starts a scheduler for callers who have the given roles.
func (w *world) openDoor(kind func(*shell.Env), roles map[string]string) *guardedDoor {
	text := "catalog: {lake: {uri: 'sqlite:///unused.db'}, vault: {uri: 'sqlite:///unused.db'}}\nauth:\n  tokens:\n"
	for name, held := range roles {
		text += fmt.Sprintf("    - {name: %s, token: %s, roles: [%s]}\n", name, testToken(name), held)
	}
	file := filepath.Join(w.T().TempDir(), "serac.yaml")
	w.Require().NoError(os.WriteFile(file, []byte(text), 0o600))
	loaded, err := config.Load(config.Options{File: file})
	w.Require().NoError(err)
	env := w.env
	env.Config.Access, env.Public = loaded.Access, true
	kind(&env)

	door, server := &guardedDoor{}, shell.NewServer(env.Log)
	loop, err := server.Prepare(w.ctx(), func(ctx context.Context, env shell.Env) (func(context.Context) error, error) {
		door.server, env.Server = env.Server, door
		return w.scheduler()(ctx, env)
	}, env)
	w.Require().NoError(err)
	listener, err := new(net.ListenConfig).Listen(w.ctx(), "tcp", "127.0.0.1:0")
	w.Require().NoError(err)
	door.ClientConn, err = grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	w.Require().NoError(err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- server.Run(ctx, loop, listener) }()
	w.T().Cleanup(func() {
		w.NoError(door.Close())
		cancel()
		w.NoError(<-ended)
	})
	return door
}

func (w *world) TestEveryRegisteredCallPassesTheGuard() {
	door := w.openDoor(asOneShot, map[string]string{"pusher": "ingest", "worker": "service"})
	w.Require().Greater(len(door.methods), 40)
	for _, method := range door.methods {
		stranger := "worker"
		if strings.HasPrefix(method, "/serac.worker.") {
			stranger = "pusher"
		}
		err := fault.FromStatus(door.Invoke(w.bearing(stranger), method, &emptypb.Empty{}, &emptypb.Empty{}))
		if !strings.HasSuffix(method, "/GetCaller") {
			w.requireFault(err, fault.Denied, method[strings.LastIndex(method, "/")+1:]+": it needs the")
		}
	}
	caller, err := seracv1.NewAdminServiceClient(door).GetCaller(w.bearing("pusher"), &seracv1.GetCallerRequest{})
	w.Require().NoError(err)
	w.Equal("token:pusher ingest", caller.Name+" "+caller.Grants[0].Role)
}

func (w *world) TestAScopedViewerPagesThroughTheirTablesAlone() {
	var want []string
	w.scanner.set(func(s *fakeScanner) {
		s.catalogs, s.tables = []string{"lake", "vault"}, map[string]*fakeTable{}
		for _, namespace := range []string{"lake.a", "lake.hidden", "lake.z", "vault.hidden"} {
			for i := range 5 {
				name := fmt.Sprint(namespace, ".t", i)
				if s.tables[name] = (&fakeTable{uuid: name}); !strings.Contains(name, "hidden") {
					want = append(want, name)
				}
			}
		}
	})
	roles := map[string]string{"root": "admin", "analyst": "viewer: lake.a, viewer: lake.z"}
	replicas := []seracv1.TableServiceClient{
		seracv1.NewTableServiceClient(w.openDoor(asOneShot, roles)), seracv1.NewTableServiceClient(w.openDoor(asOneShot, roles)),
	}
	_, err := replicas[0].RefreshTables(w.bearing("root"), &seracv1.RefreshTablesRequest{DiscoverOnly: true})
	w.Require().NoError(err)

	for _, size := range []int{1, 3, 5, 7, 10, 11} {
		var names []string
		request := &seracv1.ListTablesRequest{PageSize: int32(size)}
		for page := 0; page == 0 || request.PageToken != ""; page++ {
			response, err := replicas[page%2].ListTables(w.bearing("analyst"), request)
			w.Require().NoError(err)
			w.Require().Len(response.Tables, min(size, len(want)-len(names)))
			w.Require().NotEmpty(response.Tables)
			for _, table := range response.Tables {
				names = append(names, table.Name)
			}
			request.PageToken = response.NextPageToken
			decoded, _ := base64.RawURLEncoding.DecodeString(request.PageToken)
			w.NotContains(string(decoded), "lake.")
		}
		w.Equal(want, names)
	}
	forged := base64.RawURLEncoding.EncodeToString([]byte("lake.hidden.t1"))
	_, err = replicas[0].ListTables(w.bearing("analyst"), &seracv1.ListTablesRequest{PageToken: forged})
	w.requireFault(fault.FromStatus(err), fault.Usage, "page token")

	// The nearest name would be one of lake.hidden's.
	_, err = replicas[0].GetTable(w.bearing("analyst"), &seracv1.GetTableRequest{Name: "lake.a.hidden.t1"})
	w.requireFault(fault.FromStatus(err), fault.NotFound, "there is no table lake.a.hidden.t1")
	w.Empty(fault.RemedyOf(fault.FromStatus(err)))
}

func (w *world) TestScansOutOfScopeAreRefusedOneByOne() {
	w.hostTelemetry()
	client := seracv1.NewTelemetryServiceClient(w.openDoor(asOneShot, map[string]string{"root": "admin", "trino": "ingest: lake.db"}))
	scans := func(query string) []*seracv1.Scan {
		return []*seracv1.Scan{{Table: events, QueryId: query, Engine: "trino"}, {Table: "lake.hr.pay", QueryId: query, Engine: "trino"}}
	}
	pushed, err := client.PushScans(w.bearing("trino"), &seracv1.PushScansRequest{Scans: scans("pushed")})
	w.Require().NoError(err)
	w.EqualValues(1, pushed.Receipt.Accepted)
	stream, err := client.StreamScans(w.bearing("trino"))
	w.Require().NoError(err)
	for _, query := range []string{"first", "second"} {
		w.Require().NoError(stream.Send(&seracv1.StreamScansRequest{Scans: scans(query)}))
	}
	streamed, err := stream.CloseAndRecv()
	w.Require().NoError(err)
	w.Require().Len(streamed.Receipt.Rejections, 2)
	w.EqualValues(3, streamed.Receipt.Rejections[1].Index)
	w.Contains(streamed.Receipt.Rejections[1].Reason, "lacks the ingest role")
	for table, want := range map[string]int64{events: 3, "lake.hr.pay": 0} {
		response, err := client.GetWorkload(w.bearing("root"), &seracv1.GetWorkloadRequest{Table: table})
		w.Require().NoError(err)
		w.Equal(want, response.Workload.Scans)
	}
}

func (w *world) TestTheAuditTrailIsExportedWholeAndIncrementally() {
	door := w.openDoor(asOneShot, map[string]string{"root": "admin", "ann": "operator", "keeper": "admin: lake.db"})
	admin, tables := seracv1.NewAdminServiceClient(door), seracv1.NewTableServiceClient(door)
	pause := func(match string) {
		_, err := tables.PauseTables(w.bearing("ann"), &seracv1.PauseTablesRequest{Match: match})
		w.Require().NoError(err)
		w.pass(time.Minute)
	}
	var last string
	export := func(caller string, request *seracv1.ListAuditRequest) (lines []string) {
		for request.PageSize = 3; ; {
			response, err := admin.ListAudit(w.bearing(caller), request)
			w.Require().NoError(err)
			for _, entry := range response.Entries {
				lines, last = append(lines, entry.Subject+" "+entry.Outcome), entry.Id
			}
			if request.PageToken = response.NextPageToken; request.PageToken == "" {
				return lines
			}
		}
	}
	pause("lake")
	pause("lake.hr")
	w.Equal([]string{"lake attempted", "lake ok", "lake.hr attempted", "lake.hr ok"}, export("root", &seracv1.ListAuditRequest{}))
	later := timestamppb.New(w.now())
	pause(events)
	own := []string{events + " attempted", events + " ok"}
	w.Equal(own, export("root", &seracv1.ListAuditRequest{AfterId: last}))
	w.Empty(export("root", &seracv1.ListAuditRequest{AfterId: last}))
	w.Equal(own, export("root", &seracv1.ListAuditRequest{StartTime: later, Actor: "token:ann"}))
	w.Len(export("root", &seracv1.ListAuditRequest{EndTime: later}), 4)
	w.Equal([]string{"lake.hr ok", "lake.hr attempted", "lake ok", "lake attempted"},
		export("root", &seracv1.ListAuditRequest{EndTime: later, NewestFirst: true, PageSize: 3}))
	w.Empty(export("root", &seracv1.ListAuditRequest{Actor: "token:root"}))
	w.Equal(append([]string{"lake attempted", "lake ok"}, own...), export("root", &seracv1.ListAuditRequest{Match: "lake.db"}))
	w.Equal(own, export("keeper", &seracv1.ListAuditRequest{}))
	_, err := admin.ListAudit(w.bearing("root"), &seracv1.ListAuditRequest{AfterId: "nonsense"})
	w.requireFault(fault.FromStatus(err), fault.NotFound, "no entry")
}

func (w *world) TestTheDatabaseRefusesToChangeTheAuditTrail() {
	state, db := w.openStore(), sqltest.Open(w.T(), w.env.Config.Scheduler.Database)
	const entries = 1100
	w.Require().NoError(state.Write(w.ctx(), func(tx store.Tx) (err error) {
		for i := 0; i < entries && err == nil; i++ {
			err = tx.AddAudit(&seracv1.AuditEntry{Detail: fmt.Sprint(i), ActionTime: timestamppb.New(w.now())})
		}
		return err
	}))
	refused := func(statement string) {
		_, err := db.ExecContext(w.ctx(), statement)
		w.ErrorContains(err, "append-only", statement)
	}
	refused(`UPDATE audit SET place = arrival, actor = 'someone else'`)
	w.Require().NoError(state.Order(w.ctx(), store.AuditJournal))
	refused(`UPDATE audit SET place = NULL`)
	refused(`DELETE FROM audit`)
	if strings.HasPrefix(w.env.Config.Scheduler.Database, "postgres") {
		refused(`TRUNCATE audit`)
	} else {
		refused(`REPLACE INTO audit SELECT arrival, id, NULL, 0, '', '', '', '', '', '' FROM audit`)
	}
	read := 0
	for entry, err := range state.Read(w.ctx()).Audit(store.AuditFilter{}, 0) {
		w.Require().NoError(err)
		w.Require().Equal(fmt.Sprint(read), entry.Detail)
		read++
	}
	w.Equal(entries, read)
}

func (w *world) TestAWatcherGetsTheEventsOfItsScopeAndCanResume() {
	client := seracv1.NewEventServiceClient(w.openDoor(asUp, map[string]string{"analyst": "viewer: lake.db"}))
	state, failed := w.openStore(), seracv1.EventType_EVENT_TYPE_RUN_FAILED
	add := func(kind seracv1.EventType, table string) string {
		event := &seracv1.Event{Type: kind, Table: table, EventTime: timestamppb.New(w.now())}
		w.Require().NoError(state.Write(w.ctx(), func(tx store.Tx) error { return tx.AddEvent(event) }))
		return event.Id
	}
	watch := func(request *seracv1.WatchEventsRequest) (next func() string) {
		request.Types = []seracv1.EventType{failed}
		stream, err := client.WatchEvents(w.bearing("analyst"), request)
		w.Require().NoError(err)
		_, err = stream.Header()
		w.Require().NoError(err)
		return func() string {
			response, err := stream.Recv()
			w.Require().NoError(err)
			return response.Event.Id
		}
	}
	first := add(failed, events)
	live := watch(&seracv1.WatchEventsRequest{})
	add(failed, "lake.hr.pay")
	add(seracv1.EventType_EVENT_TYPE_RUN_STARTED, events)
	second, third := add(failed, events), add(failed, "lake.db.other")
	w.Equal([]string{second, third}, []string{live(), live()})
	w.Equal(first, watch(&seracv1.WatchEventsRequest{FromOldest: true})())
	w.Equal(second, watch(&seracv1.WatchEventsRequest{AfterId: first})())
	w.Equal(third, watch(&seracv1.WatchEventsRequest{AfterId: first, Match: "*.other"})())
}

func (w *world) TestATableThatIsSetAsideReachesAWebhook() {
	bodies := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		bodies <- string(body)
	}))
	w.T().Cleanup(receiver.Close)
	w.env.Config.Webhooks = []config.Webhook{{URL: receiver.URL, Events: []seracv1.EventType{seracv1.EventType_EVENT_TYPE_TABLE_SET_ASIDE}}}
	w.start(asFleet)
	w.setEventsAside()
	w.eventually(func() bool { return len(bodies) > 0 })
	w.Regexp(`^\{"type":"table.set-aside",.*"text":"`+events+`.* set aside`, <-bodies)
}
