package guard

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
	"github.com/serac-lakehouse/serac/services/internal/policy"
	"github.com/serac-lakehouse/serac/services/scheduler/internal/store"
)

const (
	// recordTimeout bounds the writing of an outcome, which goes on when the caller has hung up.
	recordTimeout = 10 * time.Second
	maxValueBytes = 256
	maxListed     = 10
	// maxPolicies is the API's own limit, which must hold before each policy gets an entry.
	maxPolicies = 1000
)

// recorded writes the attempt first, so that no crash leaves a change without its entry.
func (c *call) recorded(request proto.Message, handle handler) (proto.Message, error) {
	var entries []*seracv1.AuditEntry
	for _, target := range c.targets {
		if !target.dryRun {
			entries = append(entries, c.entry(request, target))
		}
	}
	if len(entries) == 0 {
		return handle(request)
	}
	if err := c.record(c.ctx, "attempted", entries...); err != nil {
		return nil, fault.New(fault.Transient, "%s was not carried out, since the audit trail cannot be written: %w", c.action(), err)
	}
	response, err := handle(request)
	outcome := "ok"
	for _, entry := range entries {
		if err != nil {
			outcome, entry.Detail = "failed", joinDetail(fault.Message(err), entry.Detail)
		}
		switch response := response.(type) {
		case interface{ GetRun() *seracv1.Run }:
			entry.RunId = cmp.Or(entry.RunId, response.GetRun().GetId())
		case *seracv1.ResumeTablesResponse:
			entry.Detail = describeResume(response)
		}
	}
	c.recordOutcome(outcome, entries...)
	return response, err
}

func (c *call) deny(request proto.Message, denied target, refusal error) error {
	entry := c.entry(request, denied)
	entry.Detail = joinDetail(fault.Message(refusal), entry.Detail)
	c.recordOutcome("denied", entry)
	return refusal
}

func (c *call) entry(request proto.Message, about target) *seracv1.AuditEntry {
	entry := &seracv1.AuditEntry{Actor: c.Name, Action: c.action(), Subject: about.subject, RunId: about.runID, Detail: about.detail}
	if c.rule.changes && entry.Detail == "" {
		entry.Detail = describe(request.ProtoReflect())
	}
	return entry
}

func (c *call) record(ctx context.Context, outcome string, entries ...*seracv1.AuditEntry) error {
	return c.Store.Write(ctx, func(tx store.Tx) error {
		for _, entry := range entries {
			entry.ActionTime, entry.Outcome = timestamppb.New(c.Now()), outcome
			entry.Subject, entry.Detail = c.Secrets.String(entry.Subject), c.Secrets.String(entry.Detail)
			entry.RunId = c.Secrets.String(entry.RunId)
			if err := tx.AddAudit(entry); err != nil {
				return err
			}
		}
		return nil
	})
}

// recordOutcome only logs its failure, since the call has had its effect either way.
func (c *call) recordOutcome(outcome string, entries ...*seracv1.AuditEntry) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), recordTimeout)
	defer cancel()
	if err := c.record(ctx, outcome, entries...); err != nil {
		c.Log.Error("cannot write the audit trail", "actor", c.Name, "action", c.action(), "outcome", outcome, "error", err)
	}
}

func joinDetail(first, second string) string { return strings.Trim(first+"; "+second, "; ") }

// describe gives what a request asks, beyond what an entry has fields for.
func describe(request protoreflect.Message) string {
	var parts []string
	fields := request.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if !request.Has(field) || field.Message() != nil && !field.IsMap() ||
			slices.Contains([]protoreflect.Name{"id", "table", "match", "idempotency_key"}, field.Name()) {
			continue
		}
		parts = append(parts, fmt.Sprintf("%s: %s", field.Name(), describeField(field, request.Get(field))))
	}
	return strings.Join(parts, "; ")
}

func describeResume(response *seracv1.ResumeTablesResponse) (detail string) {
	var matches []string
	for _, pause := range response.Lifted {
		matches = append(matches, pause.Match)
	}
	if len(matches) > 0 {
		detail = "lifted the pause on " + strings.Join(matches, ", ")
	}
	if len(response.Tables) > 0 {
		detail = joinDetail(detail, "released "+strings.Join(response.Tables, ", "))
	}
	return detail
}

func describeField(field protoreflect.FieldDescriptor, value protoreflect.Value) string {
	if field.IsMap() {
		settings := map[string]string{}
		value.Map().Range(func(key protoreflect.MapKey, value protoreflect.Value) bool {
			settings[key.String()] = value.String()
			return true
		})
		return describeSettings(settings)
	}
	if !field.IsList() {
		return describeValue(field, value)
	}
	var items []string
	for i := range min(value.List().Len(), maxListed) {
		items = append(items, describeValue(field, value.List().Get(i)))
	}
	if rest := value.List().Len() - len(items); rest > 0 {
		items = append(items, fmt.Sprintf("and %d more", rest))
	}
	return strings.Join(items, ", ")
}

func describeValue(field protoreflect.FieldDescriptor, value protoreflect.Value) string {
	if enum := field.Enum(); enum != nil {
		return words.EnumNumber(enum, value.Enum())
	}
	return clip(value.String())
}

// describeSettings leaves out what is no policy key, which could be a credential given in the wrong place.
func describeSettings(settings map[string]string) string {
	var parts []string
	known := policy.OverrideKeys()
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if slices.Contains(known, plainKey(key)) {
			parts = append(parts, plainKey(key)+"="+clip(settings[key]))
		}
	}
	if unknown := len(settings) - len(parts); unknown > 0 {
		parts = append(parts, fmt.Sprintf("%d unknown", unknown))
	}
	return strings.Join(parts, ", ")
}

func clip(text string) string {
	if len(text) <= maxValueBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxValueBytes], "") + "…"
}
