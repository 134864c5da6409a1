package s3

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
)

const (
	keysPerRequest = 1000
	// A listing stops splitting while it reads this many ranges.
	rangesWanted = 16
)

// List implements storage.Store. It lists flat, and splits what is left of a long listing into ranges of keys.
func (s *Store) List(ctx context.Context, directory string, visit func(storage.Entry) error) error {
	if err := storage.RequireDirectory(directory); err != nil {
		return err
	}
	root := split(directory)
	if root.bucket == "" {
		return fmt.Errorf("%q is not of the form s3://bucket/directory/", directory)
	}
	group, ctx := errgroup.WithContext(ctx)
	listing := &listing{ctx: ctx, client: s.client, root: root, visit: visit, group: group}
	group.Go(func() error {
		first, err := listing.fetch(s3.ListObjectsV2Input{MaxKeys: new(int32(keysPerRequest))})
		if err == nil {
			listing.start(keyRange{page: first, settled: len(root.key)})
		}
		return err
	})
	return group.Wait()
}

type listing struct {
	ctx    context.Context
	client *s3.Client
	root   object
	visit  func(storage.Entry) error
	group  *errgroup.Group
	ranges atomic.Int32
}

type page struct {
	entries []entry
	next    *string
}

type entry struct {
	key, location string
	info          storage.Info
}

func (e *entry) Location() string { return e.location }

func (e *entry) Info() (storage.Info, error) { return e.info, nil }

// keyRange runs from a page up to the first key of the next range. Ranges meet at keys that the store itself gave,
// so each key is in one of them in whatever order the store sorts.
type keyRange struct {
	page page
	// end is empty for the last range.
	end string
	// settled is the length of a prefix that all the keys are known to share.
	settled int
	// leapFrom is, during the first page, the last key of the page that this range was split from.
	// How far the leap went shows the scale of the keys better than a page does, which may lie within one partition.
	leapFrom string
}

func (r keyRange) endsAt(key string) bool {
	return r.end != "" && (key == r.end || precedes(r.end, key)) // The end may have been deleted since.
}

func (l *listing) start(keys keyRange) {
	l.ranges.Add(1)
	l.group.Go(func() error {
		defer l.ranges.Add(-1)
		return l.read(keys)
	})
}

func (l *listing) read(keys keyRange) (err error) {
	for {
		entries := keys.page.entries
		// Directory buckets list in no order, and cannot start in the middle.
		if keys.page.next != nil && len(entries) > 0 && l.ranges.Load() < rangesWanted && !strings.HasSuffix(l.root.bucket, "--x-s3") {
			if keys, err = l.split(keys); err != nil {
				return err
			}
		}
		for i := range entries {
			if keys.endsAt(entries[i].key) {
				return nil
			}
			if strings.HasSuffix(entries[i].key, "/") {
				continue
			}
			if err := l.visit(&entries[i]); err != nil {
				return err
			}
		}
		if keys.page.next == nil {
			return nil
		}
		keys.leapFrom = ""
		keys.page, err = l.fetch(s3.ListObjectsV2Input{ContinuationToken: keys.page.next, MaxKeys: new(int32(keysPerRequest))})
		if err != nil {
			return err
		}
	}
}

// split asks for the key that follows each of a few guesses, starts a range at each one that lies ahead in this
// range, and returns what is left before them.
func (l *listing) split(keys keyRange) (keyRange, error) {
	first, last := cmp.Or(keys.leapFrom, keys.page.entries[0].key), keys.page.entries[len(keys.page.entries)-1].key
	shared := sharedLength(first, last)
	guesses := guessesAfter(last, keys.settled, shared)
	found := make([]page, len(guesses))
	var probes errgroup.Group
	for i, guess := range guesses {
		if !keys.endsAt(guess) {
			probes.Go(func() (err error) {
				found[i], err = l.fetch(s3.ListObjectsV2Input{StartAfter: &guess, MaxKeys: new(int32(1))})
				return err
			})
		}
	}
	if err := probes.Wait(); err != nil {
		return keys, err
	}
	for _, ahead := range slices.Backward(found) {
		if len(ahead.entries) == 0 {
			continue
		}
		if start := ahead.entries[0].key; precedes(last, start) && (keys.end == "" || precedes(start, keys.end)) {
			l.start(keyRange{page: ahead, end: keys.end, settled: keys.settled, leapFrom: last})
			keys.end = start
		}
	}
	keys.settled = max(keys.settled, shared)
	return keys, nil
}

func (l *listing) fetch(request s3.ListObjectsV2Input) (page, error) {
	// XML cannot carry every key, so they are asked for encoded. Not every store obliges.
	request.Bucket, request.Prefix, request.EncodingType = &l.root.bucket, &l.root.key, types.EncodingTypeUrl
	response, err := l.client.ListObjectsV2(l.ctx, &request)
	if err != nil {
		return page{}, explain("list", l.root, err)
	}
	fetched := page{entries: make([]entry, len(response.Contents))}
	for i, listed := range response.Contents {
		key := aws.ToString(listed.Key)
		if response.EncodingType == types.EncodingTypeUrl {
			key, err = url.QueryUnescape(key)
		}
		rest, isBelow := strings.CutPrefix(key, l.root.key)
		if err != nil || !isBelow {
			return page{}, fmt.Errorf("list %s: the store answered with the key %q, which is not below it", l.root.location, aws.ToString(listed.Key))
		}
		fetched.entries[i] = entry{key: key, location: l.root.location + rest, info: storage.NewInfo(aws.ToInt64(listed.Size), aws.ToTime(listed.LastModified))}
	}
	// An answer that is no listing at all, such as a proxy's page, decodes to nothing and must not pass for empty.
	if response.IsTruncated == nil {
		return page{}, fmt.Errorf("list %s: the store's answer is not a listing", l.root.location)
	}
	if *response.IsTruncated {
		fetched.next = response.NextContinuationToken
		if token := aws.ToString(fetched.next); token == "" || token == aws.ToString(request.ContinuationToken) {
			return page{}, fmt.Errorf("list %s: the store cut the listing short, and gave no way to go on", l.root.location)
		}
	}
	return fetched, nil
}
