package route_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/stretchr/testify/require"
)

// fakeS3 is gofakes3 with listings that encode their keys, as S3's do.
type fakeS3 struct {
	backend *s3mem.Backend
	server  http.Handler
}

func newFakeS3(t *testing.T) *fakeS3 {
	backend := s3mem.New()
	require.NoError(t, backend.CreateBucket("bucket"))
	require.NoError(t, backend.CreateBucket("other"))
	return &fakeS3{backend: backend, server: gofakes3.New(backend).Server()}
}

func (f *fakeS3) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Get("encoding-type") != "url" {
		f.server.ServeHTTP(w, r)
		return
	}
	(&lister{keys: f.keys(strings.Trim(r.URL.Path, "/")), order: strings.Compare}).ServeHTTP(w, r)
}

func (f *fakeS3) keys(bucket string) (keys []string) {
	listed, _ := f.backend.ListBucket(bucket, nil, gofakes3.ListBucketPage{})
	for _, object := range listed.Contents {
		keys = append(keys, object.Key)
	}
	return keys
}

func (f *fakeS3) fill(t *testing.T, bucket string, keys ...string) (locations []string) {
	for _, key := range keys {
		_, err := f.backend.PutObject(bucket, key, map[string]string{}, strings.NewReader(""), 0, nil)
		require.NoError(t, err)
		locations = append(locations, "s3://"+bucket+"/"+key)
	}
	return locations
}

// lister answers listings of keys, which are sorted by order, in pages of at most pageSize.
type lister struct {
	keys     []string
	order    func(a, b string) int
	pageSize int
	requests atomic.Int64
}

func (l *lister) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.requests.Add(1)
	query := r.URL.Query()
	prefix := query.Get("prefix")
	limit, _ := strconv.Atoi(query.Get("max-keys"))
	limit = min(limit, cmp.Or(l.pageSize, limit))
	at, _ := slices.BinarySearchFunc(l.keys, cmp.Or(query.Get("start-after"), prefix), l.order)
	if at < len(l.keys) && l.keys[at] == query.Get("start-after") {
		at++
	}
	if query.Has("continuation-token") {
		at, _ = strconv.Atoi(query.Get("continuation-token"))
	}
	remains := func() bool { return at < len(l.keys) && strings.HasPrefix(l.keys[at], prefix) }
	var body strings.Builder
	for ; limit > 0 && remains(); at, limit = at+1, limit-1 {
		// The size is that of the content which put writes.
		fmt.Fprintf(&body, "<Contents><Key>%s</Key><Size>%d</Size><LastModified>%s</LastModified></Contents>",
			url.QueryEscape(l.keys[at]), len(l.keys[at])-len(prefix), time.Now().UTC().Format(time.RFC3339))
	}
	fmt.Fprintf(w, "<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>%t</IsTruncated><NextContinuationToken>%d</NextContinuationToken>%s</ListBucketResult>",
		remains(), at, body.String())
}
