package layouts

import (
	"context"
	"fmt"

	workerv1 "github.com/serac-lakehouse/serac/gen/serac/worker/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/telemetry/internal/simulate"
)

const (
	mostReadPartitions = 100
	// trialGain is how much less of the partition a trial's queries must open.
	trialGain = 0.1
)

// PrepareLayout implements the RPC.
func (s *Server) PrepareLayout(ctx context.Context, request *workerv1.PrepareLayoutRequest) (*workerv1.PrepareLayoutResponse, error) {
	response := &workerv1.PrepareLayoutResponse{}
	return response, s.with(ctx, request.GetTable(), func(t subject) error {
		table, key, err := s.sampleFor(ctx, t, request.GetSortOrder())
		if err != nil {
			return err
		}
		response.Adoption = &workerv1.Adoption{SortOrder: key.Order().String()}
		if !key.Sorts() {
			return nil
		}
		for _, id := range key.IDs() {
			response.Adoption.FieldIds = append(response.Adoption.FieldIds, int32(id))
		}
		simulator := simulate.New(table, t.view, t.now)
		response.Adoption.Partitions, response.TrialPartition = simulator.MostRead(mostReadPartitions)
		if request.GetDryRun() || len(t.view.Shapes) == 0 {
			return nil
		}
		return s.store.SavePrediction(ctx, t.Key(), key.Fingerprint(), table.Order.Fingerprint(), simulator.Simulation(key, simulate.All))
	})
}

// JudgeTrial implements the RPC. It goes by whole files, since only their skipping can be seen in manifests,
// and by shares, since any rewrite may make the same rows smaller.
func (s *Server) JudgeTrial(ctx context.Context, request *workerv1.JudgeTrialRequest) (*workerv1.JudgeTrialResponse, error) {
	response := &workerv1.JudgeTrialResponse{}
	return response, s.with(ctx, request.GetTable(), func(t subject) error {
		if request.GetBranch() == "" {
			return fault.New(fault.Usage, "the trial of %s names no branch", t.Name)
		}
		sample := t.request()
		sample.Partition = request.GetPartition()
		maintained, err := s.sample(ctx, sample)
		if err != nil {
			return err
		}
		sample.Branch, sample.WithoutRows = request.GetBranch(), true
		trial, err := s.sample(ctx, sample)
		if err != nil {
			return err
		}
		simulator := simulate.New(maintained, t.view, t.now)
		before, after := simulator.Today(simulate.All), simulator.On(trial)
		response.Before, response.After = before.Reading(), after.Reading()
		if before.FileBytes() == 0 {
			response.Reason = "no query that has been seen reads the files of the trial, so it shows nothing"
			return nil
		}
		response.Passed = after.OpenedShare() <= before.OpenedShare()*(1-trialGain)
		response.Reason = fmt.Sprintf("in the trial a query opens %s, against %s before", opened(after), opened(before))
		if !response.GetPassed() {
			response.Reason += fmt.Sprintf(", which is not %.0f%% less", trialGain*100)
			if response.GetAfter().GetTotalFiles() == 1 {
				response.Reason += "; a trial cannot see the row groups that are skipped within one file"
			}
		}
		return nil
	})
}

func opened(outcome simulate.Outcome) string {
	reading := outcome.Reading()
	return fmt.Sprintf("%.0f%% of the bytes (%.1f of %s)", 100*outcome.OpenedShare(), reading.GetFiles(), words.Count(reading.GetTotalFiles(), "file"))
}
