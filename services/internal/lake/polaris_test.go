package lake_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/lake/catalog"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

var taxes = catalog.Name{Namespace: []string{"accounting", "tax & duty"}, Table: "returns"}

// polaris follows the OpenAPI description of Polaris's policy API, and gives one policy to a page.
type polaris struct {
	// policies has each one's type and content.
	policies [][2]string
	// silent leaves the policy API out of the endpoints that it advertises.
	silent   bool
	status   atomic.Int64
	requests atomic.Int64
}

func (p *polaris) open(t *testing.T, properties map[string]string) catalog.Catalog {
	routes := http.NewServeMux()
	reply := func(w http.ResponseWriter, body map[string]any) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body)
	}
	routes.HandleFunc("POST /api/catalog/v1/oauth/tokens", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, map[string]any{"access_token": "issued", "token_type": "Bearer", "expires_in": 3600})
	})
	routes.HandleFunc("GET /api/catalog/v1/config", func(w http.ResponseWriter, _ *http.Request) {
		endpoints := []string{"GET /v1/{prefix}/namespaces/{namespace}", "GET /polaris/v1/{prefix}/applicable-policies"}
		if p.silent {
			endpoints = endpoints[:1]
		}
		reply(w, map[string]any{"overrides": map[string]string{"prefix": "v1"}, "endpoints": endpoints})
	})
	routes.HandleFunc("GET /api/catalog/polaris/v1/v1/applicable-policies", func(w http.ResponseWriter, r *http.Request) {
		p.requests.Add(1)
		query, status := r.URL.Query(), int(p.status.Load())
		if r.Header.Get("Authorization") != "Bearer issued" || r.Header.Get("Polaris-Realm") != "realm" {
			status = http.StatusUnauthorized
		} else if query.Get("namespace") != "accounting\x1ftax & duty" || query.Get("target-name") != taxes.Table {
			status = http.StatusNotFound
		}
		if status != 0 {
			w.WriteHeader(status)
			_, _ = fmt.Fprintf(w, `{"error": {"message": "as scripted", "type": "NoSuchTableException", "code": %d}}`, status)
			return
		}
		page := map[string]any{"applicable-policies": []any{}, "next-page-token": nil}
		if i, _ := strconv.Atoi(query.Get("pageToken")); i < len(p.policies) {
			page["next-page-token"], page["applicable-policies"] = strconv.Itoa(i+1), []any{map[string]any{
				"policy-type": p.policies[i][0], "content": p.policies[i][1],
				"name": "nightly", "version": 0, "inheritable": true, "inherited": true, "namespace": []string{"accounting"},
			}}
		}
		reply(w, page)
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	properties["type"], properties["uri"] = "rest", server.URL+"/api/catalog"
	properties["credential"], properties["header.Polaris-Realm"] = "id:secret", "realm"
	source, err := open(t, "lake", properties)
	require.NoError(t, err)
	return source
}

func TestPolarisPoliciesBecomeOurKeys(t *testing.T) {
	server := &polaris{policies: [][2]string{
		{"system.data-compaction", `{"version": "2025-02-03", "enable": true, "config": {"target_file_size_bytes": 134217728, "key1": "value1"}}`},
		{"system.metadata-compaction", `{"enable": false}`},
		{"custom.masking", `not JSON`},
		{"system.snapshot-expiry", `{"enable": true, "config": {"min_snapshot_to_keep": "3", "max_snapshot_age_days": 2.5, "max_ref_age_days": 3}}`},
		{"system.orphan-file-removal", `{"enable": true, "max_orphan_file_age_in_days": 30, "locations": ["s3://bucket"]}`},
	}}
	source := server.open(t, map[string]string{})

	for range 2 {
		settings, err := catalog.PoliciesOf(t.Context(), source, taxes)
		require.NoError(t, err)
		require.Equal(t, map[string]string{
			"compact.enabled": "true", "compact.target-file-size": "134217728", "manifests.enabled": "false",
			"expire.enabled": "true", "expire.retain-last": "3", "expire.older-than": "2.5d",
			"orphans.enabled": "true", "orphans.older-than": "30d",
		}, settings)
		clear(settings)
	}
	require.EqualValues(t, 6, server.requests.Load(), "the second call is answered from the cache")
}

func TestPolarisFailingIsNeverTakenForNoPolicies(t *testing.T) {
	server := &polaris{}
	source := server.open(t, map[string]string{})
	for status, class := range map[int64]fault.Class{200: fault.Failed, 403: fault.Failed, 404: fault.Failed, 503: fault.Transient} {
		server.status.Store(status)
		_, err := catalog.PoliciesOf(t.Context(), source, taxes)
		require.ErrorContains(t, err, "read the table's policies from Polaris", status)
		require.Equal(t, class, fault.ClassOf(err), status)
	}
	server.status.Store(0)
	settings, err := catalog.PoliciesOf(t.Context(), source, taxes)
	require.NoError(t, err)
	require.Empty(t, settings)
}

func TestAPolarisPolicyThatCannotBeFollowedIsAnError(t *testing.T) {
	const expiry = "system.snapshot-expiry"
	for cause, policies := range map[string][][2]string{
		"its content is not valid":   {{expiry, `{`}},
		"its schema is of 2030":      {{expiry, `{"version": "2030", "enable": true}`}},
		`its content has no "enable`: {{expiry, `{}`}},
		"the table has another":      {{expiry, `{"enable": false}`}, {expiry, `{"enable": true}`}},
	} {
		_, err := catalog.PoliciesOf(t.Context(), (&polaris{policies: policies}).open(t, map[string]string{}), taxes)
		require.ErrorContains(t, err, "the Polaris policy nightly: "+cause)
	}
}

func TestPoliciesAreAskedForOnlyOfPolaris(t *testing.T) {
	for _, test := range []struct {
		server     *polaris
		properties map[string]string
		requests   int64
	}{
		{&polaris{silent: true}, map[string]string{}, 0},
		{&polaris{silent: true}, map[string]string{"polaris-policies": "true"}, 1},
		{&polaris{}, map[string]string{"polaris-policies": "false"}, 0},
	} {
		_, err := catalog.PoliciesOf(t.Context(), test.server.open(t, test.properties), taxes)
		require.NoError(t, err)
		require.Equal(t, test.requests, test.server.requests.Load(), test.properties)
	}
}
