package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/lake/reach"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

const (
	missing = "missing"
	// A table with no more files than this is not listed: it may lie among a great many orphans.
	statsBeforeListing = 64
)

// finding is what storage holds for one file. A sound one has no fault.
type finding struct {
	size         int64
	fault        string
	footerUnread bool
}

// probe looks at data, delete and statistics files. It is safe for concurrent use.
type probe struct {
	store     storage.Store
	directory string
	root      reach.Path
	deep      bool

	asked   atomic.Int64
	listing sync.Once
	listed  map[uint64]int64
	listErr error
}

func newProbe(source *catalog.Table, deep bool) *probe {
	directory := strings.TrimRight(source.Metadata.Location(), "/") + "/"
	return &probe{store: source.Store, directory: directory, root: reach.Parse(directory), deep: deep}
}

func (p *probe) examine(ctx context.Context, file reach.File) (finding, error) {
	size, err := p.size(ctx, file)
	found := judgeSize(file, size)
	if err == nil && found.fault == "" && p.deep {
		found, err = readFooter(ctx, p.store, file, size)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return finding{fault: missing}, nil
	}
	return found, err
}

func judgeSize(file reach.File, size int64) finding {
	if file.Size > 0 && size != file.Size {
		return finding{size: size, fault: fmt.Sprintf("%d bytes instead of %d", size, file.Size)}
	}
	return finding{size: size}
}

// size lets the listing vouch for a file, but never condemn one.
func (p *probe) size(ctx context.Context, file reach.File) (int64, error) {
	path := reach.Parse(file.Location)
	// On disk a listing gives no sizes, and would save nothing.
	if _, isBelow := path.Below(p.root); isBelow && !path.OnDisk() && p.asked.Add(1) > statsBeforeListing {
		p.listing.Do(func() { p.listErr = p.list(ctx) })
		if fault.Is(p.listErr, fault.Transient) {
			return 0, p.listErr
		}
		// A store that cannot list, or credentials that may not, leave more files to ask about.
		if size, isListed := p.listed[path.Hash()]; isListed && size == file.Size {
			return size, nil
		}
	}
	info, err := p.store.Stat(ctx, file.Location)
	return info.Size, err
}

func (p *probe) list(ctx context.Context) error {
	var mutex sync.Mutex
	p.listed = map[uint64]int64{}
	return p.store.List(ctx, p.directory, func(entry storage.Entry) error {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		hash := reach.Parse(entry.Location()).Hash()
		mutex.Lock()
		defer mutex.Unlock()
		p.listed[hash] = info.Size
		return nil
	})
}
