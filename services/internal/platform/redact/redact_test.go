package redact_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
)

func TestSecretsAreFoundInEverySpellingAndByShape(t *testing.T) {
	redactor := redact.New([]string{"", "serac", "hunter2", "hunter2-and-more", `a "b"/<c>`})
	for text, want := range map[string]string{
		"hunter2-and-more, hunter2":                      "#, #",
		"aHVudGVyMg==":                                   "#",
		`a+%22b%22%2F%3Cc%3E a%20%22b%22%2F%3Cc%3E`:      "# #",
		`a \"b\"/<c> a \"b\"/\u003cc\u003e`:              "# #",
		"run serac with postgres://serac:serac@db/serac": "run serac with postgres://serac:#@db/serac",
		"Authorization: Bearer vended.0123456789abcdef":  "Authorization: Bearer #",
		`{"access_token": "vended", "expires_in": 1}`:    `{"access_token": "#", "expires_in": 1}`,
		"/a.parquet?X-Amz-Signature=vended&x=1":          "/a.parquet?X-Amz-Signature=#&x=1",
		"?sv=1&sig=vended%3D&sp=r a=b;AccountKey=vended": "?sv=1&sig=#&sp=r a=b;AccountKey=#",
		`{"gcs.oauth2.token": "vended"}`:                 `{"gcs.oauth2.token": "#"}`,
		"abfss://c@a.dfs.core.windows.net/sig=1/f":       "abfss://c@a.dfs.core.windows.net/sig=1/f",
		"token:airflow read s3://lake/a@b, Bearer TOKEN": "token:airflow read s3://lake/a@b, Bearer TOKEN",
	} {
		want = string(bytes.ReplaceAll([]byte(want), []byte("#"), []byte("[redacted]")))
		require.Equal(t, want, redactor.String(text))
		require.Equal(t, want, redactor.String(want), "a second service changed it again")
	}
}

func TestAnErrorKeepsItsClassAndRemedy(t *testing.T) {
	redactor := redact.New([]string{"hunter2"})
	err := redactor.Error(fmt.Errorf("open: %w", fault.New(fault.Transient, "hunter2 failed").WithRemedy("Try hunter2.")))
	require.EqualError(t, err, "open: [redacted] failed")
	require.Equal(t, fault.Transient, fault.ClassOf(err))
	require.Equal(t, "Try [redacted].", fault.RemedyOf(err))
	require.Equal(t, fault.TableBusy, fault.ReasonOf(redactor.Error(fault.New(fault.Stale, "hunter2").WithReason(fault.TableBusy))))
	harmless := errors.New("harmless")
	require.Same(t, harmless, redactor.Error(harmless))
}

func TestAMessageLosesSecretsInItsProseAlone(t *testing.T) {
	redactor := redact.New([]string{"hunter2"})
	original := &seracv1.ListTablesResponse{Tables: []*seracv1.Table{{Name: "lake.hunter2", SetAside: &seracv1.Problem{Message: "saw hunter2"}}}}
	clean := redactor.Message(original).(*seracv1.ListTablesResponse)
	require.Equal(t, "saw [redacted]", clean.Tables[0].SetAside.Message)
	require.Equal(t, "lake.hunter2", clean.Tables[0].Name)
	require.Equal(t, "saw hunter2", original.Tables[0].SetAside.Message)
	require.Same(t, clean, redactor.Message(clean))
}

func TestNoPartOfALogRecordShowsASecret(t *testing.T) {
	var out bytes.Buffer
	log := redact.New([]string{"hunter2"}).Logger(slog.New(slog.NewJSONHandler(&out, nil)))
	log.With("early", "hunter2").WithGroup("g").Warn("saw hunter2",
		"error", errors.New("hunter2"), slog.Group("inner", "list", []string{"hunter2"}), "files", 3)
	require.NotContains(t, out.String(), "hunter2")
	require.Contains(t, out.String(), `"g":{"error":"[redacted]","inner":{"list":"[[redacted]]"},"files":3}`)
}
