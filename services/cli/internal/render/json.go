package render

import (
	"bytes"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	seracv1 "github.com/serac-lakehouse/serac/gen/serac/v1"
)

// JSON returns a message in protobuf's JSON form. Zeros are written too, so that a score of 0 is not missing.
func JSON(message proto.Message) (string, error) {
	var out bytes.Buffer
	err := writeJSON(&out, message, "")
	return out.String() + "\n", err
}

func writeJSON(out *bytes.Buffer, message proto.Message, margin string) error {
	compact, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message)
	if err != nil {
		return err
	}
	// protojson varies its own spacing from build to build.
	return json.Indent(out, compact, margin, "  ")
}

// LedgerJSON writes all the pages of a listing as one ListLedgerResponse. A listing that breaks off is not valid JSON.
type LedgerJSON struct {
	begun bool
}

const ledgerOpening = "{\n  \"entries\": ["

// Page returns the text for the next entries.
func (j *LedgerJSON) Page(entries []*seracv1.LedgerEntry) (string, error) {
	const margin = "    "
	var out bytes.Buffer
	for _, entry := range entries {
		lead := ","
		if !j.begun {
			lead, j.begun = ledgerOpening, true
		}
		out.WriteString(lead + "\n" + margin)
		if err := writeJSON(&out, entry, margin); err != nil {
			return "", err
		}
	}
	return out.String(), nil
}

// End closes the message.
func (j *LedgerJSON) End() string {
	const closing = "],\n  \"nextPageToken\": \"\"\n}\n"
	if !j.begun {
		return ledgerOpening + closing
	}
	return "\n  " + closing
}
