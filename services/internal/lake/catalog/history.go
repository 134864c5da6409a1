package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/serac-lakehouse/serac/services/internal/lake/storage"
)

// Every known writer puts the UUID well within this many bytes of the start.
const headSize = 2048

var (
	uuidMember    = regexp.MustCompile(`"table-uuid"\s*:\s*"([0-9a-fA-F-]{36})"`)
	versionPrefix = regexp.MustCompile(`^(?:v(\d{1,9})\.|(\d{1,7})-)`)
)

// ErrNotMetadata marks a file that has the name of a metadata file and is empty, cut or no JSON at all.
var ErrNotMetadata = errors.New("it is not table metadata")

// IsMetadataFile reports whether a location is named as table metadata is.
func IsMetadataFile(location string) bool {
	return strings.HasSuffix(strings.TrimSuffix(location, ".gz"), ".metadata.json")
}

// Version reads the number in "00012-uuid.metadata.json" or "v12.metadata.json", and is -1 for any other name.
func Version(location string) int {
	digits := versionPrefix.FindStringSubmatch(path.Base(location))
	if digits == nil {
		return -1
	}
	version, _ := strconv.Atoi(digits[1] + digits[2]) // The pattern admits only numbers.
	return version
}

// Ancestry is where a metadata file stands in a table's history.
type Ancestry struct {
	// UUID is all zeros for a table from before there were any.
	UUID      uuid.UUID `json:"table-uuid"`
	UpdatedMs int64     `json:"last-updated-ms"`
	Log       []struct {
		File string `json:"metadata-file"`
	} `json:"metadata-log"`
}

// Predecessor is the metadata file that this one followed, or "" for a table's first.
func (a Ancestry) Predecessor() string {
	if len(a.Log) == 0 {
		return ""
	}
	return a.Log[len(a.Log)-1].File
}

// ReadAncestry reads a whole metadata file, whichever table it is of.
func ReadAncestry(ctx context.Context, store storage.Store, location string) (ancestry Ancestry, err error) {
	document, err := store.ReadAll(ctx, location)
	if err != nil {
		return ancestry, err
	}
	if document, err = decompress(location, document); err == nil {
		err = json.Unmarshal(document, &ancestry)
	}
	if err != nil {
		return ancestry, fmt.Errorf("%s: %w", location, ErrNotMetadata)
	}
	return ancestry, nil
}

// ReadUUID tells whose a metadata file is, from its first bytes if it can: a table may have thousands, of megabytes each.
func ReadUUID(ctx context.Context, store storage.Store, location string) (uuid.UUID, error) {
	reader, err := store.Open(ctx, location)
	if err != nil {
		return uuid.Nil, err
	}
	defer reader.Close()
	head := make([]byte, headSize)
	read, err := reader.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return uuid.Nil, err
	}
	head, _ = decompress(location, head[:read]) // The stream is cut, and what came before the cut is good.
	if member := uuidMember.FindSubmatch(head); member != nil {
		if id, err := uuid.ParseBytes(bytes.ToLower(member[1])); err == nil {
			return id, nil
		}
	}
	ancestry, err := ReadAncestry(ctx, store, location)
	return ancestry.UUID, err
}
