package step

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/executor/internal/sweep"
	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/plan"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

func (r *run) remains() sweep.Remains {
	return sweep.Remains{
		Identity: r.GetTable(), Departure: r.GetDeparture(), Store: r.catalog.Store(), Limits: r.catalog.Limits(),
		Prover: r.prover, Rules: r.rules,
	}
}

// planReclaim streams files to the ledger as they are listed. If the proof then fails, the refusal withdraws them.
func (r *run) planReclaim(ctx context.Context, made *proposal) error {
	ledger, remains := r.gate(made.GetTableUuid()), r.remains()
	held, err := ledger.Held(ctx)
	if err != nil {
		return err
	}
	proposal := ledger.Propose(ctx)
	propose := func(file sweep.File) {
		proposal.Add(&workerv1.LedgerFile{Location: file.Location, Size: file.Size, ModifyTime: timestamppb.New(file.ModTime)})
	}
	var metadataFiles []sweep.File
	var skips plan.Skips
	err = remains.Prove(ctx, r.now(), func(file sweep.File) {
		switch {
		case held.Has(file.Location):
		case !remains.Includes(file.Location):
			skips.Add("they are outside the data and metadata directories, and may be anybody's", strings.ToValidUTF8(file.Location, "\uFFFD"))
		case catalog.IsMetadataFile(file.Location):
			metadataFiles = append(metadataFiles, file)
		default:
			propose(file)
		}
	})
	if err != nil {
		return err
	}
	// A purge that resumes proves itself by the newest metadata file, so that goes last.
	slices.SortFunc(metadataFiles, func(a, b sweep.File) int { return catalog.Version(a.Location) - catalog.Version(b.Location) })
	for _, file := range metadataFiles {
		propose(file)
	}
	made.Plan.Skips, made.Plan.Predicted = skips, &seracv1.Effect{FilesFreed: proposal.Files, BytesFreed: proposal.Bytes}
	made.Plan.Summary = fmt.Sprintf("free %s in %s under %s", words.Size(proposal.Bytes), words.Count(proposal.Files, "file"), remains.Root().Location)
	if proposal.Files == 0 {
		made.Plan.Summary = "its files are on the ledger already"
	}
	return proposal.Close()
}
