package page

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func events() *iceberg.Schema {
	return schemaOf(required(1, "id", long{}), optional(2, "note", text{}),
		optional(3, "tags", &iceberg.ListType{ElementID: 4, Element: iceberg.Float64Type{}}))
}

// manyOutputs is a job that has finished several files by the time it reaches its last input.
func manyOutputs(t *testing.T) (*memoryStore, Job) {
	t.Helper()
	store, g := newStore(), newGenerator(1)
	job := store.job(events())
	job.TargetFileSize, job.Memory = 8<<10, minMemory
	for range 6 {
		job.Inputs = append(job.Inputs, store.addWritten(t, store.job(events()), g.rows(events(), 400)))
	}
	return store, job
}

func TestABadInputIsNamedAndLeavesNoOutput(t *testing.T) {
	for reason, damage := range map[string]func(in *Input, content []byte) []byte{
		"no such file":            func(*Input, []byte) []byte { return nil },
		"shorter than":            func(_ *Input, content []byte) []byte { return content[:len(content)-1] },
		"longer than":             func(_ *Input, content []byte) []byte { return append(content, 0) },
		"but the manifest says":   func(in *Input, content []byte) []byte { in.Rows++; return content },
		"gives it a size of":      func(in *Input, content []byte) []byte { in.Size = -1; return content },
		"does not end as":         func(_ *Input, content []byte) []byte { return make([]byte, len(content)) },
		"fails its checksum":      func(_ *Input, content []byte) []byte { content[200]++; return content },
		"the page header at":      func(_ *Input, content []byte) []byte { content[4] = 0; return content },
		"its footer cannot be re": func(_ *Input, content []byte) []byte { content[footerStart(content)] = 0xff; return content },
	} {
		store, job := manyOutputs(t)
		last := &job.Inputs[len(job.Inputs)-1]
		store.files[last.Location] = damage(last, store.files[last.Location])
		for _, job.onlyGeneral = range []bool{false, true} {
			requireBlamed(t, store, job, fault.Failed, reason)
		}
	}
}

func footerStart(content []byte) int {
	return len(content) - 8 - int(binary.LittleEndian.Uint32(content[len(content)-8:]))
}

func TestScanReportsAMissingFile(t *testing.T) {
	var errs []error
	for _, err := range Scan(context.Background(), Source{Store: newStore(), Schema: events()}, Input{Location: "gone", Size: 100}) {
		errs = append(errs, err)
	}
	require.Len(t, errs, 1)
	require.ErrorIs(t, errs[0], fs.ErrNotExist)
	require.EqualError(t, errs[0], "gone: no such file")
}

func TestEncryptedFilesAreDeclined(t *testing.T) {
	const key = "0123456789012345"
	for _, options := range [][]parquet.EncryptOption{nil, {parquet.WithPlaintextFooter()}} {
		store := newStore()
		in := store.addRows(t, events(), newGenerator(1).rows(events(), 5),
			parquet.WithEncryptionProperties(parquet.NewFileEncryptionProperties(key, options...)))
		requireDeclined(t, store, store.job(events(), in), "encrypted")
	}
}

// Whichever byte of a file goes bad, the job fails cleanly or writes a file that can be read.
func TestADamagedByteIsReportedOrHarmlessToTheOutput(t *testing.T) {
	store, rows := newStore(), newGenerator(1).rows(events(), 12)
	for _, in := range []Input{
		store.addRows(t, events(), rows),
		store.addRows(t, events(), rows, parquet.WithDictionaryDefault(false), parquet.WithDataPageVersion(parquet.DataPageV2),
			parquet.WithEncodingFor("id", parquet.Encodings.DeltaBinaryPacked)),
	} {
		job, content, failures := store.job(events(), in), store.files[in.Location], 0
		job.Memory, job.Properties["write.parquet.compression-codec"] = minMemory, "uncompressed"
		for i := range content {
			content[i] ^= 0x55
			result, err := Rewrite(context.Background(), job)
			if content[i] ^= 0x55; err != nil {
				require.ErrorAs(t, err, new(*InputError), "byte %d", i)
				failures++
			} else {
				require.EqualValues(t, len(rows), store.parquet(t, result.Outputs[0]).NumRows())
				delete(store.files, result.Outputs[0].Location)
			}
			require.Empty(t, store.outputs())
		}
		require.Greater(t, failures, 100)
	}
}

func TestAFailedWriteOrCancellationLeavesNoOutput(t *testing.T) {
	errFull := errors.New("no space left")
	for failAt, finished := 1, false; !finished; failAt += 2 {
		for _, want := range []error{errFull, context.Canceled} {
			store, job := manyOutputs(t)
			ctx, cancel := context.WithCancel(context.Background())
			writes := 0
			store.beforeWrite = func() error {
				if writes++; writes == failAt && errors.Is(want, errFull) {
					return errFull
				} else if writes == failAt {
					cancel()
				}
				return nil
			}
			result, err := Rewrite(ctx, job)
			cancel()
			if finished = writes < failAt; finished {
				require.Greater(t, len(result.Outputs), 2)
				continue
			}
			require.ErrorIs(t, err, want)
			require.NotErrorAs(t, err, new(*InputError))
			require.Empty(t, store.outputs())
			require.Zero(t, store.openReaders)
		}
	}
}

func TestVerificationCatchesADamagedOutput(t *testing.T) {
	rows := newGenerator(1).rows(events(), 50)
	rows[0][2], rows[1][2] = "first", "other"
	swapped := append([]row{{1: rows[0][1], 2: "other", 3: rows[0][3]}, {1: rows[1][1], 2: "first", 3: rows[1][3]}}, rows[2:]...)
	uncompressed := iceberg.Properties{"write.parquet.compression-codec": "uncompressed", "write.parquet.stats-enabled.column.note": "false"}
	for reason, test := range map[string]struct {
		damage       func(content []byte) []byte
		needsContent bool
	}{
		"the footer of":       {damage: func(content []byte) []byte { return content[:len(content)-9] }},
		"cannot be read back": {damage: func(content []byte) []byte { content[100]++; return content }, needsContent: true},
		"hash to": {needsContent: true, damage: func(content []byte) []byte {
			other := newStore()
			job := other.job(events())
			job.Properties = uncompressed
			replaced := other.files[other.addWritten(t, job, swapped).Location]
			require.Len(t, replaced, len(content))
			return replaced
		}},
		"does not have the 50 rows": {damage: func(content []byte) []byte {
			const rowsField, fifty, listField = 0x16, 100, 0x19
			return bytes.Replace(content, []byte{rowsField, fifty, listField}, []byte{rowsField, fifty - 2, listField}, 1)
		}},
	} {
		store := newStore()
		job := store.job(events(), store.addRows(t, events(), rows))
		job.Properties, job.VerifyContent, store.beforeClose = uncompressed, test.needsContent, test.damage
		_, rewriteErr := Rewrite(context.Background(), job)
		job.Inputs = nil
		_, writeErr := Write(context.Background(), job, records(recordOf(events(), rows)))
		for _, err := range []error{rewriteErr, writeErr} {
			require.ErrorContains(t, err, reason)
			require.Equal(t, fault.Unsafe, fault.ClassOf(err))
			require.NotErrorAs(t, err, new(*InputError))
		}
		require.Empty(t, store.outputs())
	}
}

func TestTheContentHashIgnoresOnlyTheOrderAndDivisionOfRows(t *testing.T) {
	hash := func(rows ...row) ContentHash {
		job := newStore().job(events())
		job.VerifyContent = true
		result, err := Write(context.Background(), job, records(recordOf(events(), rows)))
		require.NoError(t, err)
		return result.ContentHash
	}
	id, zero := int64(1), floatOf(0)
	rows := []row{
		{1: id}, {1: id, 2: ""}, {1: id, 3: list()}, {1: id, 3: list(nil)}, {1: id, 3: list(zero)},
		{1: id, 3: list(zero, nil)}, {1: id, 3: list(nil, zero)}, {1: id, 3: list(zero | 1<<63)},
	}
	var sum ContentHash
	distinct := map[string]bool{}
	for _, row := range slices.Backward(rows) {
		sum, distinct[hash(row).String()] = sum.Add(hash(row)), true
	}
	require.Len(t, distinct, len(rows))
	require.Equal(t, hash(rows...), sum)
	require.NotEqual(t, hash(), hash(rows[0], rows[0]))
}

func TestWorkersThatShareAFileHashEachOfItsRowGroupsOnce(t *testing.T) {
	store, rows := newStore(), newGenerator(1).notes(3000, 100)
	job := store.job(orders())
	job.Memory, job.Parallelism, job.VerifyContent = defaultMemory, 3, true
	job.Properties["write.parquet.row-group-size-bytes"] = "20000"
	written, err := Write(context.Background(), job, records(recordOf(orders(), rows)))
	require.NoError(t, err)
	require.Len(t, written.Outputs, 1)
	require.Greater(t, len(written.Outputs[0].SplitOffsets), job.Parallelism)

	job.Inputs = []Input{written.Outputs[0].asInput()}
	rewritten, err := Rewrite(context.Background(), job)
	require.NoError(t, err)
	require.Equal(t, written.ContentHash, rewritten.ContentHash)
}

func TestARowGroupThatIsHashedInPartsIsReadOnce(t *testing.T) {
	store, g := newStore(), newGenerator(1)
	table, rows := schemaOf(required(1, "x", long{}), optional(2, "y", long{})), make([]row, 20_000)
	for i := range rows {
		rows[i] = row{1: g.Int64(), 2: g.Int64()}
	}
	job := store.job(table)
	job.Properties["write.parquet.page-row-limit"], job.Properties["parquet.enable.dictionary"] = "500", "false"
	in := store.addWritten(t, job, rows)
	in.Dropped = roaring64.BitmapOf(0, 16_383, 16_384, 19_999)
	scanner, err := newScanner(Source{Store: store, Schema: table})
	require.NoError(t, err)
	hashWithin := func(memory int64) (hash ContentHash, requests int) {
		store.requests = 0
		hash, err := scanner.hashFile(context.Background(), &in, memory, func(int) bool { return true })
		require.NoError(t, err)
		return hash, store.requests
	}
	whole, _ := hashWithin(1 << 20)
	const roomy, tight = 512 << 10, 64 << 10
	inParts, requests := hashWithin(roomy)
	require.Equal(t, whole, inParts)
	require.LessOrEqual(t, requests, 1+2*2, "the footer, and each column in two requests")
	restarted, _ := hashWithin(tight)
	require.Equal(t, whole, restarted)
}

func TestWhatExceedsTheBudgetIsDeclined(t *testing.T) {
	store := newStore()
	job := store.job(events(), store.addRows(t, events(), []row{{1: int64(1), 2: strings.Repeat("x", 1<<20)}}))
	job.Memory = minMemory
	requireDeclined(t, store, job, "memory budget is too small for a page")

	// A dictionary hides how large these rows are, and even a few of them outgrow the row group's memory.
	job.Inputs = []Input{store.addRows(t, events(), slices.Repeat([]row{{1: int64(1), 2: strings.Repeat("x", 200<<10)}}, 100))}
	job.Properties = iceberg.Properties{"parquet.enable.dictionary": "false", "write.parquet.compression-codec": "uncompressed"}
	_, err := Rewrite(context.Background(), job)
	require.ErrorContains(t, err, "memory budget is too small for a row group")
	require.Equal(t, fault.Unsupported, fault.ClassOf(err))
	require.Empty(t, store.outputs())

	job.Memory = 1 << 10
	_, err = Rewrite(context.Background(), job)
	require.True(t, fault.Is(err, fault.Unsupported), err)
}

func TestWriteRefusesRecordsThatDoNotFitTheSchema(t *testing.T) {
	errSource := errors.New("the source failed")
	one := func(field iceberg.NestedField, value any) arrow.RecordBatch {
		return recordOf(schemaOf(field), []row{{field.ID: value}})
	}
	good := one(required(1, "pos", long{}), int64(1))
	for reason, source := range map[string]func(func(arrow.RecordBatch, error) bool){
		"has a null":      records(good, one(optional(1, "pos", long{}), nil)),
		"which needs":     records(good, one(required(1, "pos", text{}), "")),
		"has 3 fields":    records(good, recordOf(events(), nil)),
		errSource.Error(): func(yield func(arrow.RecordBatch, error) bool) { _ = yield(good, nil) && yield(nil, errSource) },
	} {
		store := newStore()
		job := store.job(schemaOf(required(1, "pos", long{})))
		job.TargetFileSize = 1
		_, err := Write(context.Background(), job, source)
		require.ErrorContains(t, err, reason)
		require.Positive(t, store.named)
		require.Empty(t, store.outputs())
	}
}

func TestAPanicWhileReadingFailsOnlyTheJob(t *testing.T) {
	store, job, _ := ordersJob(t, nil, 10, 50_000)
	job.Memory, job.VerifyContent = minMemory, true
	for failAt := 1; ; failAt++ {
		store.requests = 0
		store.afterRead = func(location string, request int) {
			if request == failAt && strings.HasPrefix(location, "in") {
				panic("a bug")
			}
		}
		result, err := Rewrite(context.Background(), job)
		if err != nil {
			require.ErrorContains(t, err, "a bug")
			require.Empty(t, store.outputs())
			continue
		}
		if delete(store.files, result.Outputs[0].Location); store.requests < failAt {
			break
		}
	}
}
