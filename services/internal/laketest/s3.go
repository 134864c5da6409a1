package laketest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/google/uuid"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/stretchr/testify/require"
)

// backends holds each lake's objects by the name of its bucket, because iceberg-go's registry of schemes is global.
var backends sync.Map

func init() {
	for _, scheme := range []string{"s3", "s3a", "s3n"} {
		icebergio.Register(scheme, func(context.Context, *url.URL, map[string]string) (icebergio.IO, error) { return objects{}, nil })
	}
}

type bucket struct {
	name, endpoint string
}

func newBucket(t testing.TB) *bucket {
	t.Helper()
	// Not t.Setenv, which parallel tests may not call. Serac's client must never look for a cloud's credentials.
	require.NoError(t, os.Setenv("AWS_EC2_METADATA_DISABLED", "true"))
	name, backend := "lake-"+uuid.NewString()[:8], s3mem.New()
	require.NoError(t, backend.CreateBucket(name))
	server := httptest.NewServer(gofakes3.New(backend).Server())
	backends.Store(name, backend)
	t.Cleanup(func() {
		server.Close()
		backends.Delete(name)
	})
	return &bucket{name: name, endpoint: server.URL}
}

func (b *bucket) properties() map[string]string {
	if b == nil {
		return nil
	}
	return map[string]string{"s3.endpoint": b.endpoint, "s3.region": "us-east-1", "s3.access-key-id": "test", "s3.secret-access-key": "test"}
}

// objects is iceberg-go's way to the fake's memory. It keeps keys exact, as Java does, and needs no cloud SDK.
type objects struct{}

func find(location string) (backend *s3mem.Backend, bucket, key string, err error) {
	_, path, _ := strings.Cut(location, "://")
	bucket, key, _ = strings.Cut(path, "/")
	found, isKnown := backends.Load(bucket)
	if !isKnown {
		return nil, "", "", fmt.Errorf("%s is in no test lake's bucket", location)
	}
	return found.(*s3mem.Backend), bucket, key, nil
}

func (objects) ReadFile(location string) ([]byte, error) {
	backend, bucket, key, err := find(location)
	if err != nil {
		return nil, err
	}
	object, err := backend.GetObject(bucket, key, nil)
	if gofakes3.HasErrorCode(err, gofakes3.ErrNoSuchKey) {
		return nil, &fs.PathError{Op: "read", Path: location, Err: fs.ErrNotExist}
	}
	if err != nil {
		return nil, err
	}
	defer object.Contents.Close()
	return io.ReadAll(object.Contents)
}

func (o objects) Open(location string) (icebergio.File, error) {
	content, err := o.ReadFile(location)
	if err != nil {
		return nil, err
	}
	return icebergio.FS(fstest.MapFS{"object": {Data: content}}).Open("object")
}

func (objects) WriteFile(location string, content []byte) error {
	backend, bucket, key, err := find(location)
	if err == nil {
		// The fake answers HEAD with the time in the metadata, which its own handler would have put there.
		metadata := map[string]string{"Last-Modified": time.Now().UTC().Format(http.TimeFormat)}
		_, err = backend.PutObject(bucket, key, metadata, bytes.NewReader(content), int64(len(content)), nil)
	}
	return err
}

func (objects) Create(location string) (icebergio.FileWriter, error) {
	return &upload{location: location}, nil
}

func (objects) Remove(location string) error {
	backend, bucket, key, err := find(location)
	if err == nil {
		_, err = backend.DeleteObject(bucket, key)
	}
	return err
}

func (objects) names(directory string) (names []string, err error) {
	backend, bucket, prefix, err := find(directory)
	if err != nil {
		return nil, err
	}
	listed, err := backend.ListBucket(bucket, &gofakes3.Prefix{HasPrefix: true, Prefix: prefix}, gofakes3.ListBucketPage{})
	if err != nil {
		return nil, err
	}
	for _, object := range listed.Contents {
		names = append(names, object.Key[len(prefix):])
	}
	return names, nil
}

type upload struct {
	bytes.Buffer
	location string
}

func (u *upload) Close() error { return objects{}.WriteFile(u.location, u.Bytes()) }
