package render

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// Progress draws a bar for each run under way. Off a terminal it draws nothing.
type Progress struct {
	stream *os.File
	bars   *mpb.Progress
	closed atomic.Bool
}

// NewProgress starts drawing on a stream. The caller must Close it.
func NewProgress(stream *os.File) *Progress {
	if StyleOf(stream).Width == 0 {
		return &Progress{stream: stream}
	}
	return &Progress{stream: stream, bars: mpb.New(mpb.WithOutput(stream), mpb.WithRefreshRate(80*time.Millisecond))}
}

// Around returns a writer for a stream whose lines would otherwise land among the bars.
func (p *Progress) Around(stream *os.File) io.Writer {
	if p.bars != nil && !p.closed.Load() && IsTerminal(stream) {
		return p.bars
	}
	return stream
}

// Announce writes a line above the bars, over the "^C" that the terminal may have echoed there.
func (p *Progress) Announce(line string) {
	if p.bars != nil {
		line = "\r" + line
	}
	_, _ = io.WriteString(p.Around(p.stream), line)
}

// Close writes what is waiting, once every bar is done.
func (p *Progress) Close() {
	if p.bars != nil && !p.closed.Swap(true) {
		p.bars.Wait()
	}
}

// Spin shows that something of unknown length is going on, until done is called.
func (p *Progress) Spin(activity string) (done func()) {
	if p.bars == nil {
		return func() {}
	}
	bar := p.bars.New(0, mpb.SpinnerStyle(), mpb.BarWidth(1), mpb.BarFillerTrim(), mpb.AppendDecorators(decor.Name(" "+safe(activity))))
	return func() { bar.Abort(true) }
}

// Track shows a run's current step, as update reports it, until done is called.
func (p *Progress) Track(table string) (update func(*seracv1.Run), done func()) {
	if p.bars == nil {
		return func(*seracv1.Run) {}, func() {}
	}
	var current atomic.Pointer[seracv1.RunStep]
	var latest atomic.Pointer[seracv1.Run]
	bar := p.bars.New(0, mpb.BarStyle().Lbound("").Filler("━").Tip("━").Padding("·").Rbound(""), mpb.BarWidth(24),
		mpb.PrependDecorators(decor.Name("  "+safe(table)+" ", decor.WCSyncWidthR)),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return activity(latest.Load(), current.Load()) })))
	update = func(run *seracv1.Run) {
		latest.Store(run)
		for _, step := range run.GetSteps() {
			if step.GetState() == seracv1.RunState_RUN_STATE_RUNNING {
				current.Store(step)
				bar.SetTotal(step.GetProgress().GetBytes(), false)
				bar.SetCurrent(step.GetProgress().GetBytesDone())
			}
		}
	}
	return update, func() { bar.Abort(true) }
}

func activity(run *seracv1.Run, step *seracv1.RunStep) string {
	progress := step.GetProgress()
	switch {
	case awaitsApproval(run):
		return " " + waiting
	case run.GetWaitReason() != "":
		return " " + safe(run.GetWaitReason())
	case step == nil:
		return " waiting"
	case isPurge(step):
		if !hasCommitted(step) {
			return fmt.Sprintf(" %s: checking the table", word(step.GetStep()))
		}
		return fmt.Sprintf(" %s: %s", word(step.GetStep()), effect(step))
	case progress.GetGroups() == 0:
		return fmt.Sprintf(" %s: planning", word(step.GetStep()))
	}
	return fmt.Sprintf(" %s: %s of %s, %d/%d committed", word(step.GetStep()),
		words.Size(progress.GetBytesDone()), words.Size(progress.GetBytes()), progress.GetGroupsCommitted(), progress.GetGroups())
}
