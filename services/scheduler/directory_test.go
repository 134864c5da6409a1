package scheduler

import (
	"io"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

func (w *world) TestTheDirectoryGivesNamesAndPoliciesAndAsksCatalogsOnlyWhenTold() {
	w.env.Config.Policies = []policy.Rule{{Match: "lake.db", Settings: policy.Settings{"telemetry.keep-literals": "0s"}, Source: policy.SourceFile}}
	asOneShot(&w.env)
	conn, _ := w.host(w.scheduler(), w.env)
	directory := workerv1.NewDirectoryServiceClient(conn)
	_, err := directory.LookUpTable(w.ctx(), &workerv1.LookUpTableRequest{Name: events})
	w.requireFault(err, fault.NotFound, "there is no table "+events)

	stream, err := directory.ListIdentities(w.ctx(), &workerv1.ListIdentitiesRequest{Discover: true})
	w.Require().NoError(err)
	listed, err := stream.Recv()
	w.Require().NoError(err)
	w.Require().Len(listed.Tables, 1)
	w.Equal(events, policy.NameOf(listed.Tables[0]))
	w.EqualExportedValues([]*seracv1.CatalogProblem{{Catalog: "lake"}}, listed.Catalogs)
	_, err = stream.Recv()
	w.ErrorIs(err, io.EOF)

	w.scanner.set(func(s *fakeScanner) { s.tables["lake.db.new"] = &fakeTable{uuid: "uuid-2"} })
	found, err := directory.LookUpTable(w.ctx(), &workerv1.LookUpTableRequest{Name: "lake.db.new", Discover: true})
	w.Require().NoError(err)
	w.Equal("0s", found.Policy["telemetry.keep-literals"])
}
