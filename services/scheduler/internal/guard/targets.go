package guard

import (
	"cmp"
	"strings"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
)

// target is one thing that a call acts on.
type target struct {
	// scope is where the caller needs the role.
	scope string
	// asked names the target in the caller's own words, and subject for the audit trail.
	asked, subject string
	runID          string
	// detail replaces the audit trail's account of the request.
	detail string
	// dryRun keeps the call off the audit trail.
	dryRun bool
	// adminOnly says why only an admin may do this, if the request alone shows that.
	adminOnly string
	// adminOnlyNow does so by how things stand, which only a caller with the rule's role is told.
	adminOnlyNow func() (why string, err error)
}

func tableTarget(name string) target {
	name = strings.TrimSpace(name)
	return target{scope: name, asked: cmp.Or(name, "the whole lake"), subject: name}
}

func matchTarget(match string) target {
	scope := auth.ScopeOf(match)
	return target{scope: scope, asked: cmp.Or(scope, "the whole lake"), subject: strings.TrimSpace(match)}
}

func onLake(*call, proto.Message) ([]target, error) { return []target{matchTarget(wholeLake)}, nil }

func onName(_ *call, request proto.Message) ([]target, error) {
	return []target{tableTarget(request.(interface{ GetName() string }).GetName())}, nil
}

func onTable(_ *call, request proto.Message) ([]target, error) {
	return []target{tableTarget(request.(interface{ GetTable() string }).GetTable())}, nil
}

func onMatch(_ *call, request proto.Message) ([]target, error) {
	return []target{matchTarget(request.(interface{ GetMatch() string }).GetMatch())}, nil
}

func onRun(c *call, request proto.Message) ([]target, error) {
	found, _, err := c.runTarget(request.(interface{ GetId() string }).GetId())
	return []target{found}, err
}

func onLedger(c *call, request proto.Message) ([]target, error) {
	id := request.(*seracv1.ListLedgerRequest).RunId
	if id == "" {
		return nil, nil
	}
	found, _, err := c.runTarget(id)
	return []target{found}, err
}

// runTarget puts a run that does not exist in the whole lake, so that it looks like one that is out of scope.
func (c *call) runTarget(id string) (found target, view *seracv1.Run, err error) {
	run, err := c.state.Run(id)
	if run != nil {
		view = run.View
	}
	return target{
		scope: view.GetTable(), asked: "the table of the run " + id, subject: view.GetTable(), runID: id, dryRun: view.GetDryRun(),
	}, view, err
}

func onDropped(c *call, request proto.Message) ([]target, error) {
	asked := tableTarget(request.(interface{ GetTable() string }).GetTable())
	found, err := c.state.DroppedAs(asked.subject)
	if len(found) == 0 {
		return []target{asked}, err
	}
	var targets []target
	for _, dropped := range found {
		name := dropped.View.Name
		targets = append(targets, target{scope: name, asked: asked.asked, subject: name})
	}
	return targets, nil
}
