package step

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/apache/iceberg-go/table"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/gate"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/ownership"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// weighPins walks the retained snapshots, the longest kept first, so that each file counts for what holds it longest.
func weighPins(ctx context.Context, reader *reach.Reader, table *catalog.Table, retention *plan.Retention, into *seracv1.Plan) (*reach.Live, error) {
	live, statistics := reach.NewLive(reader), reach.Statistics(table.Metadata)
	for _, pin := range retention.Pins {
		weighed := &seracv1.Pin{Reason: pin.Reason, Snapshots: int64(len(pin.Snapshots))}
		count := func(file reach.File) {
			weighed.Files, weighed.Bytes = weighed.GetFiles()+1, weighed.GetBytes()+file.Size
		}
		if err := live.AddSnapshots(ctx, pin.Snapshots, count); err != nil {
			return nil, err
		}
		for _, snapshot := range pin.Snapshots {
			for _, file := range statistics[snapshot.SnapshotID] {
				if live.Add(file.Location) {
					count(file)
				}
			}
		}
		if !pin.Until.IsZero() {
			weighed.EndTime = timestamppb.New(pin.Until)
		}
		if pin.Reason != "" && len(into.GetPins()) < maxListed {
			into.Pins = append(into.Pins, weighed)
		}
	}
	return live, nil
}

// freeing proposes what the expired snapshots reach and the retained ones do not.
type freeing struct {
	live     *reach.Live
	roots    ownership.Roots
	proposal *gate.Proposal
	skips    plan.Skips
	err      error
}

func (f *freeing) run(ctx context.Context, table *catalog.Table, retention *plan.Retention, superseded []ownership.MetadataFile, into *seracv1.Plan) error {
	expired := f.live.Beyond()
	// What a damaged snapshot alone named is left for the orphan sweep. Refusing would keep the damage for ever.
	damage, err := f.addReadable(ctx, expired, retention.Expired)
	if err != nil {
		return err
	}
	statistics := reach.Statistics(table.Metadata)
	for _, snapshot := range retention.Expired {
		for _, file := range statistics[snapshot.SnapshotID] {
			if expired.Add(file.Location) {
				f.add(file, nil)
			}
		}
	}
	for _, file := range superseded {
		f.add(reach.File{Location: file.Location, Size: file.Size, Kind: seracv1.FileKind_FILE_KIND_METADATA}, timestamppb.New(file.ModTime))
	}
	if into.Skips = f.skips; len(damage) > 0 {
		into.Warnings = append(into.Warnings, &seracv1.Problem{
			Message: fmt.Sprintf("%s of the expiring snapshots cannot be read: %s", words.Count(len(damage), "file"), fault.Message(damage[0])),
			Remedy:  "The files that only those named are left for the orphans step.",
		})
	}
	return cmp.Or(f.err, f.proposal.Close())
}

// addReadable lets the walk go on while a batch of files is put on the ledger.
func (f *freeing) addReadable(ctx context.Context, expired *reach.Live, snapshots []table.Snapshot) (damage []error, err error) {
	found := make(chan reach.File, 4*gate.MaxBatch)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer close(found)
		err = fault.Guard(func() (err error) {
			damage, err = expired.AddReadable(ctx, snapshots, func(file reach.File) {
				select {
				case found <- file:
				case <-ctx.Done():
				}
			})
			return cmp.Or(err, ctx.Err())
		})
	}()
	for file := range found {
		f.add(file, nil)
	}
	return damage, err
}

func (f *freeing) add(file reach.File, written *timestamppb.Timestamp) {
	match, mismatch := f.live.Match(file.Location)
	example := strings.ToValidUTF8(file.Location, "\uFFFD")
	switch {
	case match == reach.Exact:
	case !f.roots.Hold(reach.Parse(file.Location)):
		f.skips.Add("they are outside the table's locations", example)
	case mismatch != nil:
		f.err = mismatch
	case match == reach.Near:
		f.skips.Add("a live file has nearly the same path", example)
	case example != file.Location:
		f.skips.Add("the name is not UTF-8", example)
	default:
		f.proposal.Add(&workerv1.LedgerFile{Location: file.Location, Size: file.Size, Kind: file.Kind, ModifyTime: written})
	}
}
