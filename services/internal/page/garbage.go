package page

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// garbage keeps a job's share of the process near its budget. Left alone, the collector lets garbage grow as large as
// all live memory, and most of that is the job's buffers. They hold no pointers, so collecting early costs little.
type garbage struct {
	budget  budget
	looking sync.Mutex
	samples []metrics.Sample
}

func newGarbage(budget budget) *garbage {
	return &garbage{budget: budget, samples: []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}}
}

// collect runs the collector if the heap has grown by more than is allowed since it last ran. The allowance rises with
// the heap, so that a small job in a large process does not collect all the time.
func (g *garbage) collect() {
	if !g.looking.TryLock() {
		return
	}
	defer g.looking.Unlock()
	metrics.Read(g.samples)
	heap, live := g.samples[0].Value.Uint64(), g.samples[1].Value.Uint64()
	allowance := max(uint64(g.budget.total), live) / 4
	if g.budget.sorts { // A sort fills more of its budget.
		allowance /= 2
	}
	if heap <= live+allowance {
		return
	}
	runtime.GC()
	// A sort lets go of large buffers between its phases, and the next ones seldom fit the holes.
	if metrics.Read(g.samples); g.budget.sorts && g.samples[2].Value.Uint64() > 2*allowance {
		debug.FreeOSMemory()
	}
}

// finish collects after a job that wrote much. Otherwise the collector would take its buffers to be live still, and let
// as much garbage again gather before the next job looks.
func (g *garbage) finish(written int64) {
	if written > g.budget.total/8 {
		runtime.GC()
	}
}
