package config

import (
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
)

// encodedSecretPrefix marks a secret in base64, as Standard Webhooks writes them.
const encodedSecretPrefix = "whsec_"

// Webhook is a receiver of events.
type Webhook struct {
	// URL is a secret too: Slack's holds its token.
	URL string
	// Secret signs each delivery, unless it is empty.
	Secret string
	// Owners are those whose tables it takes. With none, and no Fallback, it takes every table.
	Owners []string
	// Fallback adds the events that no webhook takes by naming their table's owner.
	Fallback bool
	Events   []seracv1.EventType
}

// Key returns the bytes that sign a delivery.
func (w Webhook) Key() ([]byte, error) {
	encoded, isEncoded := strings.CutPrefix(w.Secret, encodedSecretPrefix)
	if !isEncoded {
		return []byte(w.Secret), nil
	}
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil || len(key) == 0 {
		return nil, fault.New(fault.Usage, "a secret that starts with %s must go on in base64", encodedSecretPrefix)
	}
	return key, nil
}

// EventName returns a type's name in subjects and in the configuration, such as "table.set-aside".
func EventName(kind seracv1.EventType) string {
	noun, change, _ := strings.Cut(words.Enum(kind), "_")
	return noun + "." + strings.ReplaceAll(change, "_", "-")
}

func (f file) readWebhooks(config *Config, section field) error {
	if isNull(section.value) {
		return nil
	}
	if section.value.Kind != yaml.SequenceNode {
		return f.errorAt(section.line, `"webhooks" must be a list`).WithRemedy(`Start each one with "- url:".`)
	}
	for _, item := range section.value.Content {
		hook, err := f.readWebhook(resolve(item))
		if err != nil {
			return err
		}
		if slices.ContainsFunc(config.Webhooks, func(other Webhook) bool { return other.URL == hook.URL && other.Secret != hook.Secret }) {
			return f.errorAt(item.Line, "an earlier webhook has the same url and another secret")
		}
		config.Webhooks = append(config.Webhooks, hook)
	}
	return nil
}

func (f file) readWebhook(item *yaml.Node) (Webhook, error) {
	hook := Webhook{Events: []seracv1.EventType{
		seracv1.EventType_EVENT_TYPE_TABLE_CRITICAL, seracv1.EventType_EVENT_TYPE_TABLE_SET_ASIDE,
		seracv1.EventType_EVENT_TYPE_RUN_FAILED, seracv1.EventType_EVENT_TYPE_RUN_AWAITING_APPROVAL,
	}}
	fields, err := f.fields(item, "a webhook")
	if err != nil {
		return hook, err
	}
	setters := hook.setters()
	for _, field := range fields {
		set := setters[field.key]
		if set == nil {
			// A URL or a secret that has lost its key is read as one, so the key is not quoted.
			key, _, _ := strings.Cut(field.key, ":")
			return hook, f.errorAt(field.line, "a webhook has an unknown key; the nearest is %q", words.Nearest(key, slices.Sorted(maps.Keys(setters)))).
				WithRemedy("Its keys are url, secret, owners, fallback and events, each with a space after its colon.")
		}
		text, err := f.text(field)
		if err != nil {
			return hook, err
		}
		if err := set(strings.TrimSpace(text)); err != nil {
			return hook, f.errorAt(field.line, "%s: %w", field.key, err)
		}
	}
	if hook.URL == "" {
		return hook, f.errorAt(item.Line, "a webhook needs a url")
	}
	return hook, nil
}

func (w *Webhook) setters() map[string]setter {
	return map[string]setter{"url": w.setURL, "secret": w.setSecret, "owners": w.setOwners, "fallback": w.setFallback, "events": w.setEvents}
}

func (w *Webhook) setURL(text string) error {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.Hostname() == "" {
		return fault.New(fault.Usage, "it must start with https:// or http:// and a host")
	}
	w.URL = text
	return nil
}

func (w *Webhook) setSecret(text string) error {
	if w.Secret = text; text == "" {
		return fault.New(fault.Usage, "it is empty").WithRemedy("Leave the key out to send without a signature.")
	}
	_, err := w.Key()
	return err
}

func (w *Webhook) setOwners(text string) error {
	w.Owners = commaList(text)
	return nil
}

func (w *Webhook) setFallback(text string) (err error) {
	if w.Fallback, err = policy.ParseFlag(text); err != nil {
		return fault.New(fault.Usage, "it must be true or false")
	}
	return nil
}

// setEvents takes names and globs, such as "run.*".
func (w *Webhook) setEvents(text string) error {
	w.Events = nil
	for _, pattern := range commaList(strings.ReplaceAll(strings.ToLower(text), "_", "-")) {
		var names []string
		before := len(w.Events)
		for _, number := range slices.Sorted(maps.Keys(seracv1.EventType_name))[1:] {
			name := EventName(seracv1.EventType(number))
			if names = append(names, name); policy.ParseMatch(pattern).Selects(name) {
				w.Events = append(w.Events, seracv1.EventType(number))
			}
		}
		if len(w.Events) == before {
			return fault.New(fault.Usage, "one is unknown; the nearest is %q", words.Nearest(pattern, names))
		}
	}
	if len(w.Events) == 0 {
		return fault.New(fault.Usage, "none is named").WithRemedy("Leave the key out to get those that need a person.")
	}
	return nil
}

func commaList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
