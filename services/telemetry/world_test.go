package telemetry_test

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/pkg/client"
	"github.com/serac-lakehouse/serac/services/internal/platform/bus"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/shell"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/telemetry"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/directory"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/ingest"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/store"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/workload"
)

const (
	orders = "lake.db.orders"
	people = "lake.db.people"
	day    = 24 * time.Hour

	ordersSchema = `{"type": "struct", "schema-id": 0, "fields": [
		{"id": 1, "name": "id", "type": "long", "required": true},
		{"id": 2, "name": "region", "type": "string", "required": false},
		{"id": 3, "name": "day", "type": "date", "required": false},
		{"id": 4, "name": "buyer", "type": "long", "required": false},
		{"id": 5, "name": "ship", "required": false, "type": {"type": "struct", "fields": [{"id": 6, "name": "City", "type": "string", "required": false}]}}]}`
	peopleSchema = `{"type": "struct", "schema-id": 0, "fields": [
		{"id": 1, "name": "person", "type": "long", "required": true},
		{"id": 2, "name": "email", "type": "string", "required": false}]}`
)

type fakeTable struct {
	uuid, schema, keepLiterals string
	unreachable                bool
}

// fakeLake plays the scheduler and the scanner. As the real scheduler does, it knows a table only once it has looked.
type fakeLake struct {
	workerv1.UnimplementedDirectoryServiceServer
	workerv1.UnimplementedScannerServiceServer
	mutex         sync.Mutex
	tables, known map[string]fakeTable
	schedulerDown bool
	hinted        []string
}

func (l *fakeLake) set(change func(*fakeLake)) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	change(l)
}

func (l *fakeLake) change(name string, change func(*fakeTable)) {
	l.set(func(l *fakeLake) {
		table := l.tables[name]
		change(&table)
		l.tables[name] = table
	})
}

func identityOf(name, uuid string) *seracv1.TableIdentity {
	parts := strings.Split(name, ".")
	return &seracv1.TableIdentity{Catalog: parts[0], Namespace: parts[1 : len(parts)-1], Name: parts[len(parts)-1], Uuid: uuid}
}

// look needs the mutex.
func (l *fakeLake) look(discover bool) error {
	if l.schedulerDown {
		return fault.New(fault.Transient, "the scheduler is down")
	}
	if discover {
		l.known = maps.Clone(l.tables)
	}
	return nil
}

func (l *fakeLake) ListIdentities(request *workerv1.ListIdentitiesRequest, stream workerv1.DirectoryService_ListIdentitiesServer) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err := l.look(request.Discover); err != nil {
		return err
	}
	response := &workerv1.ListIdentitiesResponse{Catalogs: []*seracv1.CatalogProblem{{Catalog: "lake"}}}
	for name, table := range l.known {
		response.Tables = append(response.Tables, identityOf(name, table.uuid))
	}
	return stream.Send(response)
}

func (l *fakeLake) LookUpTable(_ context.Context, request *workerv1.LookUpTableRequest) (*workerv1.LookUpTableResponse, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err := l.look(request.Discover); err != nil {
		return nil, err
	}
	table, found := l.known[request.Name]
	if !found {
		return nil, fault.New(fault.NotFound, "there is no table %s", request.Name)
	}
	return &workerv1.LookUpTableResponse{Table: identityOf(request.Name, table.uuid)}, nil
}

func (l *fakeLake) HintCommit(_ context.Context, request *workerv1.HintCommitRequest) (*workerv1.HintCommitResponse, error) {
	l.set(func(l *fakeLake) { l.hinted = append(l.hinted, request.Table) })
	return &workerv1.HintCommitResponse{}, nil
}

func (*fakeLake) ListCatalogs(context.Context, *workerv1.ListCatalogsRequest) (*workerv1.ListCatalogsResponse, error) {
	return &workerv1.ListCatalogsResponse{Catalogs: []string{"lake"}}, nil
}

func (l *fakeLake) DescribeTable(_ context.Context, request *workerv1.DescribeTableRequest) (*workerv1.DescribeTableResponse, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	switch table, found := l.tables[policy.NameOf(request.Table)]; {
	case !found:
		return nil, fault.New(fault.NotFound, "the catalog has no such table")
	case table.unreachable:
		return nil, fault.New(fault.Transient, "the catalog does not answer")
	default:
		settings := policy.Settings{"telemetry.keep-literals": cmp.Or(table.keepLiterals, "30d"), "layout.mode": "off"}
		return &workerv1.DescribeTableResponse{Uuid: table.uuid, Schema: []byte(table.schema), Policy: settings}, nil
	}
}

// world is the service on real gRPC, NATS and SQL.
type world struct {
	t    testing.TB
	lake *fakeLake
	env  shell.Env
	logs *lockedText
	// ingester shares the database, and has a clock that the test moves.
	ingester *ingest.Ingester
	now      time.Time
}

type lockedText struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (l *lockedText) Write(line []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(line)
}

func (l *lockedText) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}

func newWorld(t testing.TB) *world { return newWorldOn(t, "") }

func newWorldOn(t testing.TB, database string) *world {
	w := &world{t: t, logs: &lockedText{}, now: time.Now(), lake: &fakeLake{tables: map[string]fakeTable{
		orders: {uuid: "uuid-1", schema: ordersSchema}, people: {uuid: "uuid-2", schema: peopleSchema},
	}}}
	w.env = shell.Env{Config: config.Default(), Log: slog.New(slog.NewTextHandler(w.logs, &slog.HandlerOptions{Level: slog.LevelDebug}))}
	w.env.Config.StateDir = t.TempDir()
	w.env.Config.Telemetry.Database = cmp.Or(database, filepath.Join(w.env.Config.StateDir, "telemetry.db"))
	w.env.Config.Telemetry.CatalogAliases = map[string]string{"iceberg": "lake"}
	peers, _ := w.host(func(_ context.Context, env shell.Env) (func(context.Context) error, error) {
		workerv1.RegisterDirectoryServiceServer(env.Server, w.lake)
		workerv1.RegisterScannerServiceServer(env.Server, w.lake)
		return func(ctx context.Context) error { <-ctx.Done(); return nil }, nil
	}, w.env, (*shell.Server).Connect)
	w.env.Scheduler, w.env.Scanner = peers, peers
	workloads, err := store.Open(t.Context(), w.env.Config.Telemetry.Database)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, workloads.Close()) })
	w.ingester = &ingest.Ingester{Store: workloads, Now: func() time.Time { return w.now }, Log: w.env.Log}
	w.forget()
	return w
}

// forget stands in for the minute after which the ingester asks about tables again.
func (w *world) forget() *ingest.Ingester {
	w.ingester.Directory = directory.New(w.env.Scheduler, w.env.Scanner, true)
	return w.ingester
}

func (w *world) host(service shell.Service, env shell.Env, connect func(*shell.Server) (*grpc.ClientConn, error)) (conn *grpc.ClientConn, stop func()) {
	server := shell.NewServer(env.Log)
	loop, err := server.Prepare(w.t.Context(), service, env)
	require.NoError(w.t, err)
	conn, err = connect(server)
	require.NoError(w.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- server.Run(ctx, loop) }()
	stop = sync.OnceFunc(func() {
		require.NoError(w.t, conn.Close())
		cancel()
		require.NoError(w.t, <-ended)
	})
	w.t.Cleanup(stop)
	return conn, stop
}

// command hosts the service as a one-shot host does. It has no NATS, so it cannot be using any.
func (w *world) command() *client.Client {
	env := w.env
	env.OneShot = true
	conn, _ := w.host(telemetry.New, env, (*shell.Server).ConnectPlain)
	return client.New(conn)
}

// up hosts it as serac up does.
func (w *world) up() (serac *client.Client, stop func()) {
	messages, err := bus.Embed(filepath.Join(w.env.Config.StateDir, "nats"), w.env.Log)
	require.NoError(w.t, err)
	return w.startOn(messages)
}

// replica hosts it as a fleet does.
func (w *world) replica(url string) *client.Client {
	messages, err := bus.Connect(config.NATS{URL: url}, w.env.Log)
	require.NoError(w.t, err)
	serac, _ := w.startOn(messages)
	return serac
}

func (w *world) startOn(messages *bus.Bus) (serac *client.Client, stop func()) {
	env := w.env
	env.Bus = messages
	conn, stopService := w.host(telemetry.New, env, (*shell.Server).ConnectPlain)
	stop = sync.OnceFunc(func() { stopService(); messages.Close() })
	w.t.Cleanup(stop)
	return client.New(conn), stop
}

func (w *world) workload(serac *client.Client, table string) *seracv1.Workload {
	response, err := serac.Telemetry.GetWorkload(w.t.Context(), &seracv1.GetWorkloadRequest{Table: table})
	require.NoError(w.t, err)
	return response.GetWorkload()
}

func (w *world) view(name string) workload.View {
	table, err := w.ingester.Directory.Table(w.t.Context(), name)
	require.NoError(w.t, err)
	view, err := w.ingester.Store.View(w.t.Context(), table, w.now)
	require.NoError(w.t, err)
	return view
}

func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		require.True(w.t, time.Now().Before(deadline), "waited in vain until %s\n%s", what, w.logs)
	}
}

// storedScans asks neither peer.
func (w *world) storedScans(uuid string) int64 {
	summary, err := w.ingester.Store.Summary(w.t.Context(), store.Stored{Key: "lake/" + uuid}, w.now)
	require.NoError(w.t, err)
	return summary.GetScans()
}

func (w *world) awaitScans(uuid string, want int64) {
	w.t.Helper()
	w.await(fmt.Sprint(uuid, " has ", want, " scans"), func() bool { return w.storedScans(uuid) >= want })
	require.Equal(w.t, want, w.storedScans(uuid))
}

// onDisk reports whether any file of the state directory holds a text.
func (w *world) onDisk(text string) (found bool) {
	// NATS removes files while they are walked.
	_ = filepath.WalkDir(w.env.Config.StateDir, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		found = found || strings.Contains(string(content), text)
		return nil
	})
	return found
}

func sqlQuery(id any, sql string) *seracv1.Query {
	return &seracv1.Query{Engine: "trino", QueryId: fmt.Sprint(id), Sql: sql}
}

// scanQuery reads a table where a column has a value.
func scanQuery(id any, table, column, value string) *seracv1.Query {
	filters := []*seracv1.Filter{{Column: column, Operator: seracv1.Operator_OPERATOR_EQ, Values: []string{value}}}
	return &seracv1.Query{Engine: "trino", QueryId: fmt.Sprint(id), Scans: []*seracv1.Scan{{Table: table, Filters: filters}}}
}

func shapeCounts(summary *seracv1.Workload) map[string]int64 {
	counts := map[string]int64{}
	for _, shape := range summary.GetShapes() {
		counts[shape.Shape] += shape.Scans
	}
	return counts
}
