package render

import (
	"bytes"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// withZeros keeps a score of 0 from going missing.
var withZeros = protojson.MarshalOptions{EmitDefaultValues: true}

// JSON returns a message in protobuf's JSON form. Zeros are written too.
func JSON(message proto.Message) (string, error) {
	var out bytes.Buffer
	err := writeJSON(&out, message, "")
	return out.String() + "\n", err
}

func writeJSON(out *bytes.Buffer, message proto.Message, margin string) error {
	compact, err := withZeros.Marshal(message)
	if err != nil {
		return err
	}
	// protojson varies its own spacing from build to build.
	return json.Indent(out, compact, margin, "  ")
}

// EntriesJSON writes all the pages of the ledger or the audit trail as one response.
// A listing that breaks off is not valid JSON.
type EntriesJSON[Entry proto.Message] struct {
	begun bool
}

const entriesOpening = "{\n  \"entries\": ["

// Page returns the text for the next entries.
func (j *EntriesJSON[Entry]) Page(entries []Entry) (string, error) {
	const margin = "    "
	var out bytes.Buffer
	for _, entry := range entries {
		lead := ","
		if !j.begun {
			lead, j.begun = entriesOpening, true
		}
		out.WriteString(lead + "\n" + margin)
		if err := writeJSON(&out, entry, margin); err != nil {
			return "", err
		}
	}
	return out.String(), nil
}

// End closes the message.
func (j *EntriesJSON[Entry]) End() string {
	const closing = "],\n  \"nextPageToken\": \"\"\n}\n"
	if !j.begun {
		return entriesOpening + closing
	}
	return "\n  " + closing
}
