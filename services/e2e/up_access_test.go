package e2e_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/laketest"
)

// receiver takes the webhooks that are signed with the secret, and fails the test on any other.
func receiver(t *testing.T, secret string) (url string, events chan *seracv1.Event) {
	events = make(chan *seracv1.Event, 100)
	hooks := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		mac := hmac.New(sha256.New, []byte(secret))
		fmt.Fprintf(mac, "%s.%s.%s", request.Header.Get("webhook-id"), request.Header.Get("webhook-timestamp"), body)
		var payload struct{ Data json.RawMessage }
		event := &seracv1.Event{}
		if assert.NoError(t, err) && assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), request.Header.Get("webhook-signature")) &&
			assert.NoError(t, json.Unmarshal(body, &payload)) && assert.NoError(t, protojson.Unmarshal(payload.Data, event)) {
			events <- event
		}
	}))
	t.Cleanup(hooks.Close)
	return hooks.URL, events
}

func TestAnOwnerIsCalledToApproveAndOnlyTheRightRoleMay(t *testing.T) {
	t.Parallel()
	lake := laketest.New(t)
	orders := degradedTable(lake, "db.orders")
	lake.CreateTable("hr.salaries", laketest.Options{})
	rows := orders.Rows()
	url, events := receiver(t, tokenOf("hook"))
	up := newUser(t, "--config", lake.ConfigFile(briskScans,
		"policies: [{match: lake.db, mode: approve, owner: sales, compact.settle-time: 0s}]",
		fmt.Sprintf("webhooks: [{url: %q, secret: %s, owners: [sales], events: [run.awaiting-approval]}]", url, tokenOf("hook")),
		"auth:", "  tokens:",
		"    - {name: vera, token: "+tokenOf("vera")+", roles: [viewer: lake.db]}",
		"    - {name: otto, token: "+tokenOf("otto")+", roles: [operator: lake.db]}",
		"    - {name: ada, token: "+tokenOf("ada")+", roles: [admin]}")).up()
	vera, otto, ada := up.as("vera"), up.as("otto"), up.as("ada")

	await(t, func() int { return len(events) }, func(count int) bool { return count > 0 })
	event := <-events
	require.Equal(t, []any{seracv1.EventType_EVENT_TYPE_RUN_AWAITING_APPROVAL, orders.Name, "sales"}, []any{event.GetType(), event.GetTable(), event.GetOwner()})
	id := event.GetRunId()

	require.Contains(t, up.as("").fails(1, "tables"), "SERAC_TOKEN")
	require.NotContains(t, up.as("stranger").fails(1, "tables"), tokenOf("stranger"))
	require.Regexp(t, `token:vera\n +viewer +on lake\.db`, vera.succeeds("whoami"))
	require.Regexp(t, `(?s)lake\.db\.orders .*\n1 table:`, vera.succeeds("tables"))
	// Only an operator of the whole lake may refresh by a regular expression, so this one looks as a viewer does.
	require.Contains(t, otto.succeeds("tables", `/lake\.db\..*/`), orders.Name)
	require.Regexp(t, `(?s)token:vera .*operator role.*Ask someone`, vera.fails(1, "run", orders.Name))

	code, answer := up.curl("vera", http.MethodGet, "/v1/runs?states=RUN_STATE_AWAITING_APPROVAL", "")
	require.Equal(t, http.StatusOK, code, string(answer))
	require.Contains(t, string(answer), id)
	for name, want := range map[string]int{"stranger": http.StatusUnauthorized, "vera": http.StatusForbidden} {
		code, answer = up.curl(name, http.MethodPost, "/v1/runs/"+id+":approve", "{}")
		require.Equal(t, want, code, string(answer))
	}
	require.Empty(t, rewrites(orders))
	code, answer = up.curl("otto", http.MethodPost, "/v1/runs/"+id+":approve", `{"comment": "go on"}`)
	require.Equal(t, http.StatusOK, code, string(answer))
	require.Contains(t, otto.succeeds("runs", "watch", id), "24 data files → 2")
	require.Equal(t, rows, orders.Rows())

	require.Regexp(t, `token:otto +ApproveRun +lake\.db\.orders +ok +.*go on`, ada.succeeds("audit", "lake.db", "--since", "1h"))
	export, err := csv.NewReader(strings.NewReader(ada.succeeds("audit", "--actor", "token:vera", "--export", "csv"))).ReadAll()
	require.NoError(t, err)
	var deeds []string
	for _, row := range export[1:] {
		deeds = append(deeds, row[slices.Index(export[0], "action")]+" "+row[slices.Index(export[0], "outcome")])
	}
	require.Equal(t, []string{"StartRun denied", "ApproveRun denied"}, deeds)
	require.Empty(t, printedJSON(ada, &seracv1.ListAuditResponse{}, "audit", "--until", "1h").GetEntries())
}
