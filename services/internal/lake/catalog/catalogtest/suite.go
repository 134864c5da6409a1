package catalogtest

import (
	"context"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// Run holds a catalog to the contract of catalog.Catalog. A case that needs what the fixture says
// its catalog does not have, such as a network, is not among those that it runs.
func Run(t *testing.T, fixture Fixture) {
	overNetwork := fixture.Address != ""
	for _, test := range []struct {
		name    string
		applies bool
		run     func(*trial)
	}{
		{"lists every page of the wanted namespaces", true, listsWantedNamespaces},
		{"keeps awkward names", true, keepsAwkwardNames},
		{"leaves out what is no table", fixture.Foreign != nil, leavesOutForeign},
		{"loads what the writer sees", true, loadsCurrent},
		{"loads again only if the table moved", true, loadsIfMoved},
		{"deletes nothing if told so", true, heedsDeleteFlag},
		{"follows a rename", true, followsRename},
		{"neither finds nor creates a missing table", true, missesMissing},
		{"commits", true, commits},
		{"changes nothing if a requirement fails", true, refusesFailedRequirement},
		{"lands one of several racing commits", true, landsOneRacer},
		{"tells a table from its successor", true, tellsSuccessor},
		{"keeps to its pace", true, keepsPace},
		{"waits out throttling", fixture.Throttle != nil, waitsOutThrottling},
		{"takes no cut listing for a whole one", overNetwork, reportsCutListing},
		{"does not resend a commit whose reply was lost", overNetwork, sendsCommitOnce},
		{"takes an outage as passing", overNetwork, outlastsOutage},
	} {
		if test.applies {
			t.Run(test.name, func(t *testing.T) { test.run(newTrial(t, fixture)) })
		}
	}
}

// trial is one case, with a client of its own.
type trial struct {
	*testing.T
	Fixture
	// prefix starts the name of each of its namespaces.
	prefix string
	relay  *relay
	source catalog.Catalog
}

func newTrial(t *testing.T, fixture Fixture) *trial {
	c := &trial{T: t, Fixture: fixture, prefix: "n" + uuid.NewString()[:8]}
	c.Properties = maps.Clone(fixture.Properties)
	if c.Address != "" {
		c.relay = newRelay(t, c.Address)
		for key, value := range c.Properties {
			c.Properties[key] = strings.ReplaceAll(value, c.Address, c.relay.listener.Addr().String())
		}
	}
	var err error
	c.source, err = c.open(t.Context())
	require.NoError(t, err)
	return c
}

func (c *trial) open(ctx context.Context) (catalog.Catalog, error) {
	catalogs := lake.New(map[string]map[string]string{CatalogName: maps.Clone(c.Properties)})
	c.Cleanup(func() { _ = catalogs.Close() }) // A connection that the relay cut may fail to close.
	return catalogs.Catalog(ctx, CatalogName)
}

func (c *trial) name(tableName string) catalog.Name {
	return catalog.Name{Namespace: []string{c.prefix}, Table: tableName}
}

func (c *trial) create(name catalog.Name) catalog.Name {
	c.Helper()
	require.NoError(c, c.Writer.Create(c.Context(), name), name)
	return name
}

func (c *trial) load(name catalog.Name) *catalog.Table {
	c.Helper()
	loaded, err := c.source.Load(c.Context(), name)
	require.NoError(c, err, name)
	return loaded
}

// head is the current snapshot as the writer sees it, or 0.
func (c *trial) head(name catalog.Name) int64 {
	c.Helper()
	metadata, _, err := c.Writer.Read(c.Context(), name)
	require.NoError(c, err)
	if snapshot := metadata.CurrentSnapshot(); snapshot != nil {
		return snapshot.SnapshotID
	}
	return 0
}

// list gives the tables of the trial's namespaces, but for those whose last level ends in "unwanted".
func (c *trial) list() (names []catalog.Name, errs []error) {
	want := func(namespace []string) bool {
		return strings.HasPrefix(namespace[0], c.prefix) && !strings.HasSuffix(namespace[len(namespace)-1], "unwanted")
	}
	for name, err := range c.source.Tables(c.Context(), want) {
		if err != nil {
			errs = append(errs, err)
		} else {
			names = append(names, name)
		}
	}
	return names, errs
}

func (c *trial) requireListed(expected ...catalog.Name) {
	c.Helper()
	names, errs := c.list()
	require.Empty(c, errs)
	require.ElementsMatch(c, expected, names)
}

func (c *trial) requireClass(class fault.Class, err error) {
	c.Helper()
	require.True(c, fault.Is(err, class), "got class %d: %v", fault.ClassOf(err), err)
	require.NotErrorIs(c, err, table.ErrCommitFailed)
}

// advance commits a snapshot on the head of base, as Serac does: tied to that table and that head.
func (c *trial) advance(base *catalog.Table, id int64) error {
	var parent *int64
	if head := base.Metadata.CurrentSnapshot(); head != nil {
		parent = &head.SnapshotID
	}
	snapshot := &table.Snapshot{
		SnapshotID: id, ParentSnapshotID: parent, SequenceNumber: base.Metadata.LastSequenceNumber() + 1,
		TimestampMs: time.Now().UnixMilli(), SchemaID: new(base.Metadata.CurrentSchema().ID),
		ManifestList: base.NewMetadataLocation("snap-" + strconv.FormatInt(id, 10) + ".avro"), Summary: &table.Summary{Operation: table.OpAppend},
	}
	return c.source.Commit(c.Context(), base.Name,
		[]table.Requirement{table.AssertTableUUID(base.Metadata.TableUUID()), table.AssertRefSnapshotID(table.MainBranch, parent)},
		[]table.Update{table.NewAddSnapshotUpdate(snapshot), table.NewSetSnapshotRefUpdate(table.MainBranch, id, table.BranchRef, 0, 0, 0)})
}

// snapshotID is too large for a float to hold, as real ones are.
func snapshotID() int64 { return 1<<62 | rand.Int64() | 1 }
