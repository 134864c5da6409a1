package guard

import (
	"slices"

	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/auth"
)

// maxRejections is how many rejections a receipt lists.
const maxRejections = 100

// screening follows the scans of one call.
type screening struct {
	seen int64
	// refused holds the places of the first scans that were out of scope.
	refused []int64
}

// screenScans empties each scan that is out of scope. Telemetry then rejects it, and the others keep their places.
func (c *call) screenScans(request any) {
	batch, hasScans := request.(interface{ GetScans() []*seracv1.Scan })
	if !hasScans {
		return
	}
	scans := batch.GetScans()
	for i, scan := range scans {
		if scan.GetTable() == "" || c.May(auth.Ingest, scan.Table) {
			continue
		}
		if len(c.scans.refused) == 0 {
			_ = c.deny(nil, tableTarget(scan.Table), c.lacks(auth.Ingest, scan.Table, ""))
		}
		if len(c.scans.refused) < maxRejections {
			c.scans.refused = append(c.scans.refused, c.scans.seen+int64(i))
		}
		scans[i] = &seracv1.Scan{}
	}
	c.scans.seen += int64(len(scans))
}

func (c *call) explainScans(response proto.Message) {
	answer, hasReceipt := response.(interface{ GetReceipt() *seracv1.Receipt })
	if !hasReceipt {
		return
	}
	for _, rejection := range answer.GetReceipt().GetRejections() {
		if slices.Contains(c.scans.refused, rejection.Index) {
			rejection.Reason = c.Name + " lacks the ingest role over the scan's table"
		}
	}
}
