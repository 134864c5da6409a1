package commit

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
)

const (
	// Until they are committed our files are orphans, and Spark's cleaner may take any that is a day old.
	maxOutputAge     = 20 * time.Hour
	concurrentChecks = 16
)

// checkOutputs returns why each unit whose files are gone, or may be about to go, is stale. Work can wait for its
// commit for as long as the services are down.
func checkOutputs(ctx context.Context, store storage.Store, units []Unit) (map[int32]error, error) {
	var mutex sync.Mutex
	lost := map[int32]error{}
	lose := func(unit Unit, why error) {
		mutex.Lock()
		defer mutex.Unlock()
		lost[unit.ID] = why
	}
	checks, ctx := errgroup.WithContext(ctx)
	checks.SetLimit(concurrentChecks)
	for _, unit := range units {
		for _, group := range unit.Groups {
			for location, size := range outputsOf(group) {
				if time.Since(time.UnixMilli(group.Result.GetStartTime())) > maxOutputAge {
					lose(unit, staleBecause("%s has waited so long that an orphan cleaner may remove it", location))
					continue
				}
				checks.Go(func() error {
					err := readLastByte(ctx, store, location, size)
					if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) {
						lose(unit, staleBecause("%s was removed or cut before it could be committed", location))
						return nil
					}
					return err
				})
			}
		}
	}
	return lost, checks.Wait()
}

func outputsOf(group Group) map[string]int64 {
	sizes := map[string]int64{}
	for _, file := range group.Result.GetAdded() {
		sizes[file.GetLocation()] = file.GetSize()
	}
	for _, manifest := range group.Result.GetManifests() {
		sizes[manifest.GetLocation()] = manifest.GetLength()
	}
	if file := group.Result.GetStatistics(); file != nil {
		sizes[file.GetLocation()] = file.GetSize()
	}
	return sizes
}

func readLastByte(ctx context.Context, store storage.Store, location string, size int64) error {
	reader, err := store.Open(ctx, location)
	if err != nil {
		return err
	}
	defer reader.Close()
	if read, err := reader.ReadAt(make([]byte, 1), size-1); read == 0 {
		return err
	}
	return nil
}
