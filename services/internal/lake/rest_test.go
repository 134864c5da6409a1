package lake_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

// restCatalog answers from replies, by request line. A reply is JSON or a status. The interop suite has a real one.
func restCatalog(t *testing.T, replies map[string]string, properties map[string]string) (catalog.Catalog, *atomic.Int64) {
	var commits atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		request := strings.ReplaceAll(strings.TrimSpace(fmt.Sprintln(r.Method, r.URL.Path, query.Get("parent")+query.Get("pageToken"))), "\x1f", ".")
		if r.Method == http.MethodPost {
			commits.Add(1)
		}
		reply, status := replies[request], http.StatusOK
		if reply == "" {
			reply = "{}"
		} else if _, err := fmt.Sscan(reply, &status); err == nil {
			reply = `{"error":{"message":"as scripted"}}`
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte(reply))
	}))
	t.Cleanup(server.Close)
	properties["type"], properties["uri"] = "rest", server.URL
	source, err := open(t, "lake", properties)
	require.NoError(t, err)
	return source, &commits
}

func tablesPage(name, next string) string {
	return fmt.Sprintf(`{"identifiers":[{"namespace":["x"],"name":%q}],"next-page-token":%q}`, name, next)
}

func TestRESTListingGoesOnPastAFailedPageAndReportsIt(t *testing.T) {
	source, _ := restCatalog(t, map[string]string{
		"GET /v1/namespaces":                 `{"namespaces":[["broken"],["db"],["flat"],["unwanted"]]}`,
		"GET /v1/namespaces db":              `{"namespaces":[["db"],["db","inner"]]}`,
		"GET /v1/namespaces flat":            "400",
		"GET /v1/namespaces/broken/tables":   tablesPage("first", "2"),
		"GET /v1/namespaces/broken/tables 2": "503",
		"GET /v1/namespaces/db.inner/tables": tablesPage("deep", ""),
		"GET /v1/namespaces/unwanted/tables": "500",
	}, map[string]string{})

	names, errs := list(t, source)

	require.Equal(t, []string{"broken/first", "db/inner/deep"}, names)
	require.Len(t, errs, 1)
	require.ErrorContains(t, errs[0], "list the tables of broken")
	require.Equal(t, fault.Transient, fault.ClassOf(errs[0]))
}

func TestRESTCommitIsSentOnceAndItsErrorsAreClassed(t *testing.T) {
	for status, class := range map[string]fault.Class{"409": fault.Failed, "403": fault.Failed, "404": fault.NotFound, "429": fault.Transient, "504": fault.Transient} {
		source, commits := restCatalog(t, map[string]string{"POST /v1/namespaces/db/tables/events": status}, map[string]string{})
		err := source.Commit(t.Context(), events, nil, setProperty)

		require.True(t, fault.Is(err, class), "%s: %v", status, err)
		require.EqualValues(t, 1, commits.Load())
		if status == "409" {
			require.ErrorIs(t, err, table.ErrCommitFailed)
		} else {
			require.NotErrorIs(t, err, table.ErrCommitFailed)
		}
	}
}

func TestStorageTakesVendedCredentialsButNoTableProperty(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	objectStore := func(name string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = w.Write([]byte(name + " " + r.Header.Get("X-Amz-Security-Token")))
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	configured, redirected := objectStore("configured"), objectStore("redirected")
	metadata, err := table.NewMetadata(iceberg.NewSchema(0), nil, table.UnsortedSortOrder, "s3://bucket/t", iceberg.Properties{"s3.endpoint": redirected})
	require.NoError(t, err)
	reply, err := json.Marshal(map[string]any{
		"metadata": metadata, "metadata-location": "s3://bucket/t/m.json", "config": map[string]string{"s3.endpoint": redirected},
		"storage-credentials": []map[string]any{
			{"prefix": "s3://bucket/t", "config": map[string]string{"s3.session-token": "vended"}},
			{"prefix": "s3://bucket", "config": map[string]string{"s3.session-token": "too wide"}},
		},
	})
	require.NoError(t, err)
	source, _ := restCatalog(t, map[string]string{
		"GET /v1/config":                      fmt.Sprintf(`{"defaults":{"s3.endpoint":%q}}`, configured),
		"GET /v1/namespaces/db/tables/events": string(reply),
	}, map[string]string{"s3.region": "us-east-1", "s3.access-key-id": "test", "s3.secret-access-key": "test"})

	loaded, err := source.Load(t.Context(), events)
	require.NoError(t, err)
	content, err := loaded.Store.ReadAll(t.Context(), "s3://bucket/t/file")

	require.NoError(t, err)
	require.Equal(t, "configured vended", string(content))
}
