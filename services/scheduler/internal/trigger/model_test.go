package trigger_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// The model of a table for the simulated week. Its times are minutes since the week began.
const (
	mib        = int64(1) << 20
	gib        = 1024 * mib
	targetSize = 512 * mib
	minSize    = targetSize * 3 / 4
	minInputs  = 5
	day        = 24 * 60
	settleTime = 10
	longAgo    = -30 * day
	never      = math.MaxInt32
)

type kind string

const (
	streaming  kind = "streaming"
	batch      kind = "batch"
	mergeHeavy kind = "merge-heavy"
	idle       kind = "idle"
)

// files are small files of one size, from one commit.
type files struct {
	count, size int64
	// written is never for the output of a rewrite.
	written int
	taken   bool
}

type partition struct {
	small []files
	// Only in a merge-heavy table do a partition's well-sized files matter.
	sound, deleteFiles, deletedBytes int64
	lastWrite, lastChange            int
	// job is what the run under way has taken, beside the small files.
	job struct{ sound, deleteFiles, deletedBytes int64 }
}

type model struct {
	name string
	kind kind
	// A commit comes every period, and has this many files of this size.
	period, nextWrite, lastWrite int
	fanOut, fileSize             int64
	// history counts the well-sized files that no partition holds.
	history, manifests int64
	partitions         []*partition
	tidiesManifests    bool
}

func newLake() (lake []*model) {
	random := rand.New(rand.NewPCG(5, 500))
	between := func(least, most int64) int64 {
		return int64(float64(least/mib)*math.Pow(float64(most)/float64(least), random.Float64())) * mib
	}
	for i := range 500 {
		m := &model{name: fmt.Sprintf("lake.db.t%03d", i), kind: idle, nextWrite: never, lastWrite: longAgo, manifests: 1}
		daily, days := between(100*mib, 10*gib), 30+random.Int64N(335)
		m.history = days * (1 + daily/targetSize)
		switch i % 10 {
		case 0:
			m.kind, m.period, m.fanOut = streaming, []int{1, 2, 5}[random.IntN(3)], 1+random.Int64N(4)
			m.fileSize = daily / int64(day/m.period) / m.fanOut
		case 1, 2, 3:
			m.kind, m.period, m.fanOut = batch, day, []int64{4, 20, 200}[random.IntN(3)]
			m.fileSize = min(targetSize, daily/m.fanOut)
		case 4:
			m.kind, m.period, m.fanOut = mergeHeavy, []int{15, 30, 60}[random.IntN(3)], 1
			sound := 1 + random.Int64N(3)
			m.history, m.fileSize = 20*sound, sound*targetSize/300
			for range 4 {
				m.partitions = append(m.partitions, &partition{sound: sound, lastWrite: longAgo, lastChange: longAgo})
			}
		case 5:
			neglected := files{count: 500 + random.Int64N(2000), size: mib, written: longAgo}
			m.partitions = []*partition{{small: []files{neglected}, lastWrite: longAgo, lastChange: longAgo}}
		}
		if m.period > 0 {
			m.nextWrite = random.IntN(m.period)
			m.lastWrite = m.nextWrite - m.period
		}
		lake = append(lake, m)
	}
	return lake
}

// write appends to the day's partition, or merges into all four of a merge-heavy table.
func (m *model) write(now int) {
	touched := m.partitions
	if m.kind != mergeHeavy {
		if len(m.partitions) == 0 || m.lastWrite/day != now/day {
			m.partitions = append(m.partitions, &partition{})
		}
		touched = m.partitions[len(m.partitions)-1:]
	}
	for _, p := range touched {
		if p.lastWrite, p.lastChange = now, now; m.fileSize >= minSize {
			m.history += m.fanOut
		} else {
			p.small = append(p.small, files{count: m.fanOut, size: m.fileSize, written: now})
		}
		if m.kind == mergeHeavy {
			p.deleteFiles, p.deletedBytes = p.deleteFiles+1, p.deletedBytes+m.fileSize
		}
	}
	// Writers merge manifests themselves when there are a hundred.
	m.manifests, m.lastWrite, m.nextWrite = m.manifests%100+1, now, now+m.period
}

// work is what a plan would do. Its penalties are those of package health.
type work struct {
	bytes, inputs, outputs, deleteFiles, deletedBytes int64
	compact, deletes, manifests                       int32
	waits                                             bool
	change                                            int
}

func (w work) points() int32 { return w.compact + w.deletes + w.manifests }

type planning struct {
	now int
	// paced follows the rules of an automatic run, and otherwise a plan follows Spark's.
	paced bool
	// takeUpTo, unless 0, marks about so many bytes as taken by a run.
	takeUpTo int64
}

func (m *model) plan(how planning) work {
	w := work{change: never}
	dataFiles, deleteFiles, bytes := m.history, int64(0), m.history*targetSize
	for _, p := range m.partitions {
		count, size := total(p.small)
		dataFiles, deleteFiles, bytes = dataFiles+count+p.sound, deleteFiles+p.deleteFiles, bytes+size+p.sound*targetSize
		if how.takeUpTo == 0 || w.bytes < how.takeUpTo {
			p.plan(how, &w)
		}
	}
	w.compact = surplusPenalty(70, w.inputs-w.outputs, dataFiles) + int32(math.Ceil(min(60, 80*float64(w.deletedBytes)/float64(bytes))))
	w.deletes = surplusPenalty(60, w.deleteFiles, dataFiles+deleteFiles)
	if m.manifests >= 10 {
		w.manifests = surplusPenalty(30, m.manifests-1, m.manifests)
	}
	return w
}

func (p *partition) plan(how planning, w *work) {
	offered, hot := p.small, how.paced && how.now-p.lastWrite < settleTime
	if how.paced {
		offered = p.pace(how.now, w)
	}
	count, bytes := total(offered)
	// A merge is the only row-level write here, and leaves gaps, so nothing waits for compact.max-wait.
	if hot && p.sound > 0 {
		return
	}
	mostlyDeleted := p.sound > 0 && 10*p.deletedBytes >= 3*p.sound*targetSize
	if mostlyDeleted {
		offered = p.small
		count, bytes = total(offered)
		w.bytes, w.deletedBytes = w.bytes+p.sound*targetSize, w.deletedBytes+p.deletedBytes
	}
	if mostlyDeleted || count >= minInputs || count > 1 && bytes > targetSize {
		w.bytes, w.inputs, w.outputs = w.bytes+bytes, w.inputs+count, w.outputs+min(count, (bytes+targetSize-1)/targetSize)
		for i := range offered {
			offered[i].taken = offered[i].taken || how.takeUpTo > 0
		}
	}
	if p.deleteFiles >= minInputs {
		w.deleteFiles += p.deleteFiles - 1
	}
	if how.takeUpTo > 0 && (mostlyDeleted || p.deleteFiles >= minInputs) {
		if p.job.deleteFiles = p.deleteFiles - 1; mostlyDeleted {
			p.job.sound, p.job.deleteFiles, p.job.deletedBytes = p.sound, p.deleteFiles, p.deletedBytes
		}
	}
}

// pace returns the small files that have settled and are of the lowest tiers, having moved them to the front.
func (p *partition) pace(now int, w *work) []files {
	expect := func(when int) {
		if when > now {
			w.change = min(w.change, when)
		}
	}
	expect(p.lastChange + 2*day)
	offered := p.small
	if now-p.lastWrite < settleTime {
		oldest, settled := never, 0
		for i, f := range p.small {
			if oldest = min(oldest, f.written); f.written == never || now-f.written >= settleTime {
				p.small[i], p.small[settled] = p.small[settled], f
				settled++
			}
		}
		w.waits, offered = true, p.small[:settled]
		expect(p.lastWrite + settleTime)
		if expect(oldest + 3*settleTime); now < oldest+3*settleTime {
			return nil
		}
	}
	if now-p.lastChange >= 2*day {
		return offered
	}
	slices.SortStableFunc(offered, func(a, b files) int { return cmp.Compare(a.size, b.size) })
	for _, bytes := total(offered); len(offered) > 0; offered = offered[:len(offered)-1] {
		largest := offered[len(offered)-1]
		if bytes >= minSize || bytes >= 4*largest.size {
			break
		}
		bytes -= largest.count * largest.size
	}
	return offered
}

// commit replaces what a run has taken.
func (m *model) commit(now int) {
	for _, p := range m.partitions {
		count, bytes := total(p.small)
		p.small = slices.DeleteFunc(p.small, func(f files) bool { return f.taken })
		leftCount, leftBytes := total(p.small)
		p.deleteFiles, p.deletedBytes = p.deleteFiles-p.job.deleteFiles, p.deletedBytes-p.job.deletedBytes
		// The rows that merges wrote take the place of those that they deleted.
		if bytes -= leftBytes; count > leftCount && p.job.sound == 0 {
			whole, rest := bytes/targetSize, bytes%targetSize
			if m.history += whole; rest >= minSize {
				m.history++
			} else if whole == 0 || rest > targetSize/10 {
				p.small = append(p.small, files{count: 1, size: rest, written: never})
			}
		}
		if count > leftCount {
			p.lastChange = now
		}
		p.job.sound, p.job.deleteFiles, p.job.deletedBytes = 0, 0, 0
	}
	if m.tidiesManifests {
		m.manifests = 1
	}
}

func total(all []files) (count, bytes int64) {
	for _, f := range all {
		count, bytes = count+f.count, bytes+f.count*f.size
	}
	return count, bytes
}

func surplusPenalty(weight float64, surplus, of int64) int32 {
	if surplus <= 0 {
		return 0
	}
	return int32(math.Ceil(weight * float64(surplus) / float64(of) * min(1, math.Log1p(float64(surplus))/math.Log1p(300))))
}
