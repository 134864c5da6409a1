package notify

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"
	"unicode"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/redact"
)

// payload is at once a Standard Webhooks payload and a Slack message.
type payload struct {
	Type      string          `json:"type"`
	Timestamp time.Time       `json:"timestamp"`
	Data      json.RawMessage `json:"data"`

	Text string `json:"text"`
	// These tell Slack to show the text as it is.
	Markup      bool   `json:"mrkdwn"`
	Parse       string `json:"parse"`
	UnfurlLinks bool   `json:"unfurl_links"`
}

func payloadOf(event *seracv1.Event) ([]byte, error) {
	event = withoutValues(event)
	data, err := protojson.Marshal(event)
	if err != nil {
		return nil, err
	}
	return json.Marshal(payload{
		Type: config.EventName(event.Type), Timestamp: event.EventTime.AsTime(), Data: data, Text: textOf(event), Parse: "none",
	})
}

// withoutValues returns what a viewer would see of an event, since anyone may be reading a chat channel.
func withoutValues(event *seracv1.Event) *seracv1.Event {
	event = proto.CloneOf(event)
	event.Summary = redact.Values(event.Summary, event.Table)
	if problem := event.Problem; problem != nil {
		problem.Message, problem.Remedy = redact.Values(problem.Message, event.Table), redact.Values(problem.Remedy, event.Table)
	}
	return event
}

func textOf(event *seracv1.Event) string {
	headline := cmp.Or(event.Summary, config.EventName(event.Type))
	if !strings.Contains(headline, event.Table) {
		headline = event.Table + ": " + headline
	}
	lines := []string{escape(headline)}
	for _, line := range []string{event.Problem.GetMessage(), event.Problem.GetRemedy()} {
		if !strings.Contains(headline, line) {
			lines = append(lines, escape(line))
		}
	}
	return strings.Join(lines, "\n")
}

// markup escapes Slack's three control characters. Chat programs also act on a bare @channel, URL or Markdown link,
// so a zero-width space breaks those up.
var markup = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "://", ":\u200b//", "www.", "www\u200b.", "](", "]\u200b(")

func escape(text string) string {
	return markup.Replace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text))
}

// sign returns the webhook-signature header of Standard Webhooks.
func sign(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
