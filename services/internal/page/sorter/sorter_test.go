package sorter

import (
	"bytes"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/page/column"
	"github.com/serac-lakehouse/serac/services/internal/page/project"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func newSorter(t *testing.T) *Sorter {
	layout, err := project.NewLayout(iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "n", Type: iceberg.Int64Type{}, Required: true}))
	require.NoError(t, err)
	s, err := New(&Options{Layout: layout, Inputs: make([]Input, 1), Memory: 4 << 20, Workers: 2, Scratch: t.TempDir(), Tidy: func() {}})
	require.NoError(t, err)
	t.Cleanup(s.Wait)
	t.Cleanup(s.Close)
	return s
}

func tagOf(key string, position int) []byte {
	return appendSuffix([]byte(key), originAt(0, int64(position)), 100)
}

func TestRadixSortAgreesWithComparison(t *testing.T) {
	s, random := newSorter(t), rand.New(rand.NewPCG(1, 1))
	word := func(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }
	for name, key := range map[string]func() string{
		"equal":         func() string { return "same" },
		"small numbers": func() string { return word(random.Uint64N(3)) + word(random.Uint64N(5000)) },
		"around zero":   func() string { return word(1<<63+random.Uint64N(40)-20) + word(random.Uint64()) },
		"long prefix":   func() string { return strings.Repeat("p", 157) + word(random.Uint64N(900)) },
		"staircase":     func() string { return strings.Repeat("\xff", random.IntN(200)) + "\x00" },
		"sparse bits": func() string {
			return word(random.Uint64()&0x8001400000100081) + strings.Repeat("-", 50) + word(random.Uint64N(2))
		},
	} {
		for _, count := range []int{1, 50, 600, 8192} {
			var tags column.Values
			tags.Reset(0)
			want := make([]uint32, count)
			for row := range want {
				tags.Append(tagOf(key(), row))
				want[row] = uint32(row)
			}
			slices.SortStableFunc(want, func(a, b uint32) int { return bytes.Compare(keyOf(tags.At(int(a))), keyOf(tags.At(int(b)))) })
			var err error
			got := make([]uint32, count)
			sortRows(got, &tags, make([]uint64, count), make([]uint64, count), s.fork(context.Background(), &err))
			require.NoError(t, err)
			require.True(t, slices.Equal(want, got), "%d keys: %s", count, name)
		}
	}
}

func TestTheAuditFindsRowsLostRepeatedOrOutOfOrder(t *testing.T) {
	var taken Taken
	for position := range uint64(3) {
		taken.Add(position)
	}
	check := func(tags ...[]byte) error {
		audit := audit{given: make([]Taken, 1)}
		for _, tag := range tags {
			audit.see(tag)
		}
		return audit.check(&Options{Inputs: make([]Input, 1)}, []Taken{taken}, nil)
	}
	a, b, c := tagOf("a", 2), tagOf("b", 0), tagOf("b", 1)
	require.NoError(t, check(a, b, c))
	for _, wrong := range [][][]byte{{a, b}, {a, b, b}, {b, a, c}, {a, c, b}, {a, b, tagOf("c", 3)}} {
		require.ErrorIs(t, check(wrong...), ErrMismatch)
	}
}

// loadRows does by hand what a loader would. Each row's value is its position, and so is its key.
func loadRows(t *testing.T, s *Sorter, positions ...int) {
	s.loader.room.limit = s.bufferMemory()
	for _, position := range positions {
		word := binary.BigEndian.AppendUint64(nil, uint64(position))
		for leaf, value := range [][]byte{word, tagOf(string(word), position)} {
			batch := column.Batch{Entries: 1}
			batch.Values.Reset(s.shapes[leaf].Width)
			batch.Values.Append(value)
			require.NoError(t, s.loader.buffer[leaf].add(&batch, nil))
			if leaf == 0 {
				s.digests[leaf] += digest(&batch, s.mark(nil, 0, originAt(0, int64(position))))
			}
		}
		s.Taken[0].Add(uint64(position))
	}
}

func spillRows(t *testing.T, s *Sorter, positions ...int) {
	loadRows(t, s, positions...)
	require.NoError(t, s.spill(context.Background()))
}

func drain(s *Sorter) (values []int, err error) {
	err = s.Drain(context.Background(), s.stepWeight, func(step *Step) error {
		return step.Column(0, func(batch *column.Batch) error {
			for i := range batch.Present() {
				values = append(values, int(binary.BigEndian.Uint64(batch.Value(i))))
			}
			return nil
		})
	})
	return values, err
}

func TestTheAuditFindsAColumnThatMovedAgainstTheOthers(t *testing.T) {
	positions := rand.New(rand.NewPCG(1, 1)).Perm(5000)
	for name, test := range map[string]struct{ jobRows, moved int }{
		"two values of a small job": {len(positions), 2},
		"a stretch of a large one":  {1 << 30, 2000},
	} {
		for _, isHarmed := range []bool{false, true} {
			s := newSorter(t)
			s.markLimit = markLimit([]Input{{Kept: int64(test.jobRows)}})
			if loadRows(t, s, positions...); isHarmed {
				slices.Reverse(numbersIn[int64](s.loader.buffer[0].Values.Data)[:test.moved])
			}
			if values, err := drain(s); isHarmed {
				require.ErrorIs(t, err, ErrMismatch, name)
				require.ErrorContains(t, err, "did not stay with their rows")
			} else {
				require.NoError(t, err)
				require.Equal(t, slices.Sorted(slices.Values(positions)), values)
			}
		}
	}
}

func TestADigestSeesWhereListsEndAndNullsLie(t *testing.T) {
	seen := map[uint64]bool{}
	for _, levels := range [][2][]uint8{{{2, 2, 1}, {0, 1, 0}}, {{2, 2, 0}, {0, 1, 0}}, {{2, 2, 1}, {0, 0, 1}}, {{2, 1, 2}, {0, 0, 1}}, {{1, 2, 2}, {0, 0, 1}}} {
		batch := column.Batch{Entries: 3, MaxDef: 2, Def: levels[0], Rep: levels[1], Values: column.Values{Width: 1, Data: []byte{7, 8}}}
		seen[digest(&batch, []mark{{0, 10}, {1, 11}})] = true
	}
	require.Len(t, seen, 5)
}

func TestATournamentAgreesWithComparison(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, count := range []int{0, 1, 2, 3, 7, 137} {
		for _, prefix := range []int{0, 5, wordSize*mostWords - 9, 2000} {
			var want, got [][]byte
			runs, heads := make([][][]byte, count), make([][]byte, count)
			for i := range runs {
				for range random.IntN(30) {
					key := strings.Repeat("p", prefix) + strings.Repeat("\xff", random.IntN(20)) + "\x00" + string(rune(random.IntN(3)))
					want = append(want, tagOf(key, len(want)*7919%10007))
					runs[i] = append(runs[i], want[len(want)-1])
				}
				slices.SortFunc(runs[i], bytes.Compare)
				runs[i] = append(runs[i], nil)
				heads[i] = runs[i][0]
			}
			tournament := newTournament(heads)
			for source, ok := tournament.winner(); ok; source, ok = tournament.winner() {
				got, runs[source] = append(got, runs[source][0]), runs[source][1:]
				tournament.replace(runs[source][0])
			}
			slices.SortFunc(want, bytes.Compare)
			require.True(t, slices.EqualFunc(want, got, bytes.Equal), "%d runs with a prefix of %d", count, prefix)
		}
	}
}

func TestGatherAndPackedTagsKeepArraysOfEveryLength(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for longest := range shortArray + stride {
		var tags, want, got, unpacked column.Values
		for _, values := range []*column.Values{&tags, &want, &got} {
			values.Reset(0)
		}
		indexes := make([]uint32, 300)
		for i := range indexes {
			key := strings.Repeat("k", random.IntN(longest+1)) + strings.Repeat(string(rune(i%100)), longest)
			tags.Append(appendSuffix([]byte(key[:random.IntN(longest+1)]), random.Uint64(), int(random.Int32())))
			indexes[i] = random.Uint32N(uint32(len(indexes)))
		}
		want.Gather(&tags, indexes)
		gather(&got, &tags, indexes)
		require.Equal(t, want, got)
		unpackTags(&unpacked, packTags(nil, &got, &tagParts{}), len(indexes), &tagParts{})
		require.Equal(t, want, unpacked)
	}
}

func TestBothGatherKernelsStopAtTheSameArray(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		var from column.Values
		from.Reset(0)
		longest, indexes := random.IntN(shortArray), make([]uint32, random.IntN(100))
		for range 500 {
			from.Append(bytes.Repeat([]byte{byte(random.Uint32())}, random.IntN(longest+1)))
		}
		for i := range indexes {
			indexes[i] = random.Uint32N(500)
		}
		room, at := random.IntN(5000), random.IntN(40)
		run := func(kernel func(out, data []byte, offsets, indexes, ends []uint32, at int) (int, int)) []any {
			out, ends := make([]byte, room+shortArray), make([]uint32, len(indexes))
			count, size := kernel(out[:room], from.Data, from.Offsets, indexes, ends, at)
			return []any{count, size, out, ends}
		}
		require.Equal(t, run(gatherShortArrays), run(gatherAhead))
	}
}

func TestRunsHaveNoNameAndEveryDamagedByteIsFound(t *testing.T) {
	s := newSorter(t)
	spillRows(t, s, 0, 2)
	spillRows(t, s, 1)
	// This run has several blocks of each column, some of them written together.
	run, err := s.addRun(1, true)
	require.NoError(t, err)
	require.NoError(t, s.merge(context.Background(), s.sourcesOf(s.runs[:2]), func() int64 { return 200 }, nil, func(step *Step) error {
		return s.extend(context.Background(), run, step, 1)
	}))
	s.runs[0].close()
	s.runs[1].close()
	s.runs = s.runs[2:]
	names, err := os.ReadDir(s.Scratch)
	require.NoError(t, err)
	require.Empty(t, names)

	flip := func(offset int64) {
		stored := make([]byte, 1)
		_, err := run.file.ReadAt(stored, offset)
		require.NoError(t, err)
		_, err = run.file.WriteAt([]byte{stored[0] ^ 1}, offset)
		require.NoError(t, err)
	}
	for offset := range run.size.Load() {
		flip(offset)
		s.loader = s.newLoader(nil, 0, 0)
		_, err := drain(s)
		require.ErrorIs(t, err, errDamaged, "offset %d", offset)
		flip(offset)
	}
	s.loader = s.newLoader(nil, 0, 0)
	values, err := drain(s)
	require.NoError(t, err)
	require.Equal(t, []int{0, 1, 2}, values)
}

func TestAJobTooLargeForTheDiskIsRefusedUnlessItsRangeIsSmall(t *testing.T) {
	s := newSorter(t)
	s.unsortedBytes = 1e18
	err := s.spill(context.Background())
	require.ErrorContains(t, err, "MiB of scratch space")
	require.Equal(t, scratchRemedy, fault.RemedyOf(err))

	s.From, s.Share = []byte{1}, func(context.Context) (float64, error) { return 1e-15, nil }
	spillRows(t, s, 0)
}

func TestAQuotaCountsLikeAFullDisk(t *testing.T) {
	s := newSorter(t)
	s.unsortedBytes = 1 << 20
	require.NoError(t, s.checkScratch(context.Background()))
	s.ScratchSize = 2 << 20
	require.ErrorContains(t, s.checkScratch(context.Background()), "about 3 MiB of scratch space")
}

func TestRowsThatCompressToNothingStillNeedScratchSpace(t *testing.T) {
	s := newSorter(t)
	s.unsortedBytes, s.unsortedRows = 1, 1e17
	require.ErrorContains(t, s.checkScratch(context.Background()), "MiB of scratch space")
}

func TestAWriteThatTheDiskRefusesHasARemedy(t *testing.T) {
	s := newSorter(t)
	spillRows(t, s, 0)
	full, err := s.addRun(1, true)
	require.NoError(t, err)
	full.close()
	err = s.merge(context.Background(), s.sourcesOf(s.runs[:1]), s.stepWeight, nil, func(step *Step) error {
		return s.extend(context.Background(), full, step, s.frame)
	})
	require.ErrorContains(t, err, "spill sorted rows to "+s.Scratch)
	require.Equal(t, scratchRemedy, fault.RemedyOf(err))
}
