package config_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
)

func TestWebhooksAreRead(t *testing.T) {
	isolate(t)
	t.Setenv("HOOK", "https://chat.example/T1")
	loaded, err := load(t, `
webhooks:
  - url: ${HOOK}
  - {url: "http://pager.example", secret: s3cret, owners: [sales, ops], fallback: yes, events: [Table.Set_Aside, "run.s*"]}
`)
	require.NoError(t, err)
	require.Len(t, loaded.Webhooks, 2)
	var usual []string
	for _, kind := range loaded.Webhooks[0].Events {
		usual = append(usual, config.EventName(kind))
	}
	require.ElementsMatch(t, []string{"table.critical", "table.set-aside", "run.failed", "run.awaiting-approval"}, usual)
	require.Equal(t, "https://chat.example/T1", loaded.Webhooks[0].URL)
	require.Equal(t, config.Webhook{
		URL: "http://pager.example", Secret: "s3cret", Owners: []string{"sales", "ops"}, Fallback: true,
		Events: []seracv1.EventType{
			seracv1.EventType_EVENT_TYPE_TABLE_SET_ASIDE, seracv1.EventType_EVENT_TYPE_RUN_STARTED, seracv1.EventType_EVENT_TYPE_RUN_SUCCEEDED,
		},
	}, loaded.Webhooks[1])
}

func TestABadWebhookIsReportedWithItsLineAndWithoutItsSecrets(t *testing.T) {
	isolate(t)
	const first = "  - url: https://chat.example/hunter2\n"
	for text, want := range map[string]string{
		"  url: https://chat.example/hunter2": `line 1: "webhooks" must be a list`,
		"  - https://chat.example/hunter2":    "line 2: a webhook must hold keys",
		"  - url: chat.example/hunter2":       "line 2: url: it must start with https://",
		"  - secret: hunter2":                 "line 2: a webhook needs a url",
		"  - {https://chat.example/hunter2}":  "line 2: a webhook has an unknown key",
		first + "    secrt: hunter2":          `line 3: a webhook has an unknown key; the nearest is "secret"`,
		first + "    secret: whsec_hunter2!":  "line 3: secret: a secret that starts with whsec_",
		first + "    secret: ''":              "line 3: secret: it is empty",
		first + "    events: [run.faild]":     `line 3: events: one is unknown; the nearest is "run.failed"`,
		first + "    events: []":              "line 3: events: none is named",
		first + "    fallback: hunter2":       "line 3: fallback: it must be true or false",
		first + first + "    secret: hunter2": "line 3: an earlier webhook has the same url",
	} {
		_, err := load(t, "webhooks:\n"+text)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error()+fault.RemedyOf(err), "hunter2")
		require.Equal(t, fault.Usage, fault.ClassOf(err))
	}
}
