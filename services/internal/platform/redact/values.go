package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/serac-lakehouse/serac/services/internal/policy"
)

const (
	// Hidden stands for what a reader may not see.
	Hidden = "[hidden]"
	// WhereKey is the one policy key whose value holds literals.
	WhereKey = "compact.where"
)

var (
	word = regexp.MustCompile(`\S+`)
	// valueMark is in every location, partition and quotation.
	valueMark = regexp.MustCompile(`[/\\="]|^\W*'`)
	// setting is a policy key in quotes, or with a short value. A key without a dot could be a partition's column.
	setting = regexp.MustCompile("^\"?(\\w+\\.[\\w.-]+)(?:\"|=[\\w.%]+)[`.,;:]*$")
	// ailment ends prose with a file's name, and what went wrong in words alone.
	ailment    = regexp.MustCompile(`\.(?:parquet|avro|orc|puffin|json)(: [A-Za-z ,:]+)$`)
	policyKeys = sync.OnceValue(policy.Keys)
)

// Values cuts prose off at the first word that could begin a value from a table's rows. The name, of the table or
// match that the prose is about, is no value whatever it holds.
func Values(prose, name string) string {
	searched := prose
	if name != "" {
		for _, spelling := range []string{"'" + strings.ReplaceAll(name, "'", `'\''`) + "'", name} {
			if valueMark.MatchString(spelling) {
				searched = strings.ReplaceAll(searched, spelling, strings.Repeat("_", len(spelling)))
			}
		}
	}
	followsWhere := false
	for _, span := range word.FindAllStringIndex(searched, -1) {
		next := searched[span[0]:span[1]]
		if followsWhere || valueMark.MatchString(next) && !isSetting(next) {
			if ending := ailment.FindStringSubmatch(prose[span[0]:]); ending != nil {
				return Cut(prose, span[0]) + ending[1]
			}
			return Cut(prose, span[0])
		}
		followsWhere = strings.Contains(next, WhereKey)
	}
	return prose
}

func isSetting(word string) bool {
	parts := setting.FindStringSubmatch(word)
	return parts != nil && parts[1] != WhereKey && slices.Contains(policyKeys(), parts[1])
}

// Cut hides all of some prose from an offset on. Where a value or a name ends cannot be told, since it may hold spaces.
func Cut(prose string, offset int) string {
	kept := prose[:offset]
	return kept + Hidden + strings.Repeat("`", strings.Count(kept, "`")%2)
}
