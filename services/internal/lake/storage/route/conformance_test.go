package route_test

import (
	"context"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
	"github.com/serac-lakehouse/serac/services/internal/lake/storage/route"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func s3Store(t *testing.T, handler http.Handler) storage.Store {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return route.New().Store(map[string]string{
		"s3.endpoint": server.URL, "s3.region": "us-east-1", "s3.access-key-id": "test", "s3.secret-access-key": "test",
	})
}

func onEveryBackend(t *testing.T, test func(t *testing.T, store storage.Store, root string)) {
	t.Run("disk", func(t *testing.T) { test(t, route.New().Store(nil), "file://"+t.TempDir()) })
	t.Run("s3", func(t *testing.T) {
		backend := s3mem.New()
		require.NoError(t, backend.CreateBucket("bucket"))
		test(t, s3Store(t, gofakes3.New(backend).Server()), "s3a://bucket")
	})
}

func TestFilesReadBackWholeAndByRange(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, store storage.Store, root string) {
		for name, size := range map[string]int{"small": 100, "one-part": 8 << 20, "many-parts": 41<<20 + 7} {
			content, location := make([]byte, size), root+"/p=a%3Ab/x y+z/"+name
			_, _ = rand.NewChaCha8([32]byte{1}).Read(content)
			require.NoError(t, storage.WriteAll(t.Context(), store, location, content))

			whole, err := store.ReadAll(t.Context(), location)
			require.NoError(t, err)
			require.True(t, string(content) == string(whole), name)

			reader, err := store.Open(t.Context(), location)
			require.NoError(t, err)
			tail := make([]byte, 20)
			read, err := reader.ReadAt(tail, int64(size-10))
			require.ErrorIs(t, err, io.EOF)
			require.Equal(t, content[size-10:], tail[:read])
			require.NoError(t, reader.Close())
		}
	})
}

func TestMissingFileIsNamed(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, store storage.Store, root string) {
		_, err := store.ReadAll(t.Context(), root+"/absent.parquet")
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.ErrorContains(t, err, "absent.parquet")
	})
}

func TestDraftTakesBackOnlyWhatWasNotKept(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, store storage.Store, root string) {
		ctx, cancel := context.WithCancel(t.Context())
		draft := storage.NewDraft(store)
		require.NoError(t, storage.WriteAll(ctx, draft, root+"/kept", []byte("a")))
		draft.Keep()
		require.NoError(t, storage.WriteAll(ctx, draft, root+"/closed", []byte("b")))
		open, err := draft.Create(ctx, root+"/open")
		require.NoError(t, err)
		_, err = open.Write(make([]byte, 9<<20))
		require.NoError(t, err)
		cancel()
		draft.Discard()

		for name, want := range map[string]error{"kept": nil, "closed": fs.ErrNotExist, "open": fs.ErrNotExist} {
			_, err := store.ReadAll(t.Context(), root+"/"+name)
			require.ErrorIs(t, err, want, name)
		}
	})
}

func TestEverySpellingOfALocalPathIsOneUndecodedFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p=a%3Ab")
	require.NoError(t, os.WriteFile(path, []byte("x"), 0o600))
	for _, prefix := range []string{"", "file:", "file://", "file://localhost"} {
		content, err := route.New().Store(nil).ReadAll(t.Context(), prefix+path)
		require.NoError(t, err)
		require.Equal(t, "x", string(content))
	}
	_, err := route.New().Store(nil).ReadAll(t.Context(), "hdfs://cluster"+path)
	require.ErrorContains(t, err, `"hdfs" storage`)
}

func TestS3OutageMayPassButARefusalWillNot(t *testing.T) {
	for status, class := range map[int]fault.Class{http.StatusServiceUnavailable: fault.Transient, http.StatusForbidden: fault.Failed} {
		store := s3Store(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		_, err := store.ReadAll(t.Context(), "s3://bucket/key")
		require.True(t, fault.Is(err, class), err)
		require.NotEmpty(t, fault.RemedyOf(err))
	}
}
