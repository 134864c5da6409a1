package worker

import (
	"sync"
	"time"
)

// cpuShares divides the process's CPU time equally among the tasks that run at once. Go keeps no count by goroutine.
type cpuShares struct {
	used  func() time.Duration
	mutex sync.Mutex
	tasks int
	// each is what a task would have been given by now, had it been running whenever any was.
	each, last time.Duration
}

// join counts a task in, until the returned function is called for its share.
func (c *cpuShares) join() (leave func() time.Duration) {
	before := c.settle(+1)
	return func() time.Duration { return c.settle(-1) - before }
}

func (c *cpuShares) settle(change int) time.Duration {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	now := max(c.used(), c.last)
	if c.tasks > 0 {
		c.each += (now - c.last) / time.Duration(c.tasks)
	}
	c.last, c.tasks = now, c.tasks+change
	return c.each
}
