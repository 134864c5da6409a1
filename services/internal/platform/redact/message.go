package redact

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Message returns the message with no secret in its prose: itself if that holds none, and otherwise a copy.
// Names and locations are left alone, since work is done by them.
func (r *Redactor) Message(message proto.Message) proto.Message {
	holdsSecret := false
	visitProse(message.ProtoReflect(), func(owner protoreflect.Message, field protoreflect.FieldDescriptor) {
		text := owner.Get(field).String()
		holdsSecret = holdsSecret || r.String(text) != text
	})
	if !holdsSecret {
		return message
	}
	message = proto.Clone(message)
	visitProse(message.ProtoReflect(), func(owner protoreflect.Message, field protoreflect.FieldDescriptor) {
		owner.Set(field, protoreflect.ValueOfString(r.String(owner.Get(field).String())))
	})
	return message
}

// isProse knows the fields that may quote an error.
func isProse(field protoreflect.FieldDescriptor) bool {
	switch field.Name() {
	case "message", "remedy", "stale_cause", "fault", "detail", "reason", "wait_reason", "note", "summary":
		return field.Kind() == protoreflect.StringKind && !field.IsList()
	default:
		return false
	}
}

func visitProse(message protoreflect.Message, visit func(protoreflect.Message, protoreflect.FieldDescriptor)) {
	fields := message.Descriptor().Fields()
	for index := range fields.Len() {
		switch field := fields.Get(index); {
		case field.Message() == nil && !isProse(field), !message.Has(field):
		case field.IsMap():
			if field.MapValue().Message() != nil {
				for _, value := range message.Get(field).Map().Range {
					visitProse(value.Message(), visit)
				}
			}
		case field.IsList():
			list := message.Get(field).List()
			for item := range list.Len() {
				visitProse(list.Get(item).Message(), visit)
			}
		case field.Message() != nil:
			visitProse(message.Get(field).Message(), visit)
		default:
			visit(message, field)
		}
	}
}
