package shell

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/serac-lakehouse/serac/services/internal/manualtest"
)

func TestTheManualListsEveryFlagOfAService(t *testing.T) {
	var help strings.Builder
	_, err := parseFlags("serac-scanner", []string{"--help"}, &help)
	require.ErrorIs(t, err, flag.ErrHelp)
	var flags []string
	for _, found := range regexp.MustCompile(`(?m)^  (-[\w-]+)`).FindAllStringSubmatch(help.String(), -1) {
		flags = append(flags, "-"+found[1])
	}
	page := manualtest.Read(t, "docs/operations.md")
	manualtest.Agree(t, page.Column("Flag"), flags, "the flags of docs/operations.md")
	manualtest.Agree(t, page.Column("Variable"), regexp.MustCompile(`SERAC_\w+`).FindAllString(help.String(), -1), "the variables of docs/operations.md")
}
