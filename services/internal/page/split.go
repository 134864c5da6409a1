package page

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/serac-lakehouse/serac/services/internal/query/sortkey"
)

// maxKeySample gives each rank of a curve several rows.
const maxKeySample = 1 << 15

// Split samples a job's inputs for the scales of its curve, if it has one, and for ascending keys that cut its rows
// into at most so many parts of about equal size. Inputs that the engine cannot read are passed over.
func Split(ctx context.Context, job SortJob, parts int) (scales []sortkey.Scale, cuts [][]byte, err error) {
	budget, err := newBudget(job.Memory, 1)
	if err != nil {
		return nil, nil, err
	}
	keys, err := job.sampleKeys(ctx, budget)
	if err != nil {
		return nil, nil, err
	}
	slices.SortFunc(keys, bytes.Compare)
	parts = min(parts, len(keys))
	for part := 1; part < parts; part++ {
		if cut := keys[part*len(keys)/parts]; !bytes.Equal(cut, keys[0]) {
			cuts = append(cuts, cut)
		}
	}
	return job.Scales, slices.CompactFunc(cuts, bytes.Equal), nil
}

func (j *SortJob) hasRange() bool { return j.From != nil || j.To != nil }

// prepare gives a curve its scales.
func (j *SortJob) prepare(ctx context.Context, budget budget) error {
	if err := j.checkKey(); err != nil || !j.Key.Kind.IsCurve() || len(j.Scales) > 0 {
		return err
	}
	if j.hasRange() {
		return errors.New("a range of a curve needs the scales that it was cut by")
	}
	_, err := j.sampleKeys(ctx, budget)
	return err
}

func (j *SortJob) checkKey() error {
	switch {
	case !j.Key.Sorts() || len(j.Key.Fields) == 0:
		return errors.New("a sort needs a key")
	case len(j.Scales) > 0 && len(j.Scales) != len(j.Key.Fields),
		slices.ContainsFunc(j.Scales, func(scale sortkey.Scale) bool { return len(scale.Cuts) != len(scale.Ranks) }):
		return errors.New("the scales are not those of the key")
	default:
		return nil
	}
}

// sampleKeys returns the keys of some rows. A curve that has no scales gets them from the same rows.
func (j *SortJob) sampleKeys(ctx context.Context, budget budget) ([][]byte, error) {
	if err := j.checkKey(); err != nil {
		return nil, err
	}
	sampler, err := newSampler(Source{Store: j.Store, Schema: j.Schema, Properties: j.Properties, Memory: j.Memory}, j.Key.IDs())
	if err != nil {
		return nil, err
	}
	sampler.spare = budget
	rows, err := sampler.sample(ctx, j.Inputs, min(maxKeySample, int(budget.total/8)/sampledLength/len(j.Key.Fields)))
	if err != nil {
		return nil, err
	}
	if j.Key.Kind.IsCurve() && len(j.Scales) == 0 {
		if j.Scales, err = scalesOf(j.Key, rows, j.expectedFiles()); err != nil {
			return nil, err
		}
	}
	keys := make([][]byte, len(rows))
	for i, row := range rows {
		if keys[i], err = j.Key.Append(nil, row.Values, j.Scales); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// expectedFiles takes the kept rows to keep their size.
func (j *SortJob) expectedFiles() (files float64) {
	for i := range j.Inputs {
		in := &j.Inputs[i]
		files += float64(in.Size) / float64(j.targetFileSize()) * float64(in.keptBefore(in.Rows)) / float64(max(in.Rows, 1))
	}
	return files
}

func scalesOf(key sortkey.Key, rows []SampledRow, files float64) (_ []sortkey.Scale, err error) {
	scales, ranks := make([]sortkey.Scale, len(key.Fields)), make([][]uint32, len(key.Fields))
	for i, field := range key.Fields {
		forms := make([][]byte, len(rows))
		for row := range rows {
			if forms[row], err = field.Append(nil, rows[row].Values[i]); err != nil {
				return nil, err
			}
		}
		scales[i], ranks[i] = sortkey.RankSample(forms, key.RankBits())
	}
	key.FitGrid(scales, ranks, files)
	return scales, nil
}

// share guesses the part of the rows that lies in the job's range.
func (s *sorting) share(ctx context.Context) (float64, error) {
	budget := s.plan.budget
	budget.total /= 8 // The sorter's buffer is full.
	keys, err := s.job.sampleKeys(ctx, budget)
	all := len(keys)
	return float64(len(slices.DeleteFunc(keys, func(key []byte) bool { return !s.options.InRange(key) }))) / float64(max(all, 1)), err
}
