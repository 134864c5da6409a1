package config_test

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/serac-lakehouse/serac/services/internal/manualtest"
)

func TestEveryConfigurationInTheManualLoads(t *testing.T) {
	pages, loaded := manualtest.Pages(t), 0
	isolate(t)
	for _, page := range pages {
		for _, block := range page.Blocks {
			if block.Language != "yaml" {
				continue
			}
			inventVariables(t, block.Text)
			settings, err := load(t, configurationIn(t, block))
			if err == nil {
				err = settings.Access.Check()
			}
			if err != nil {
				t.Errorf("%s: %v\nIf this is not Serac's configuration, name the file in its first line, as in `# values.yaml`.", block.Place, err)
			}
			loaded++
		}
	}
	require.NotZero(t, loaded)
}

var otherFile = regexp.MustCompile(`^# [\w./-]+\.ya?ml\n`)

// configurationIn takes a list for policies, and of another program's file only the "config" that the chart passes on.
func configurationIn(t *testing.T, block manualtest.Block) string {
	var content any
	require.NoError(t, yaml.Unmarshal([]byte(block.Text), &content), block.Place)
	switch sections, isMapping := content.(map[string]any); {
	case !isMapping:
		content = map[string]any{"policies": content}
	case otherFile.MatchString(block.Text) && !strings.HasPrefix(block.Text, "# serac.yaml"):
		content = sections["config"]
	default:
		return block.Text
	}
	text, err := yaml.Marshal(content)
	require.NoError(t, err)
	return string(text)
}

// inventVariables gives each a value of its own that will do for a token, a hash or a password.
func inventVariables(t *testing.T, text string) {
	for _, variable := range regexp.MustCompile(`\$\{(\w+)}`).FindAllStringSubmatch(text, -1) {
		value := fmt.Sprintf("%x", sha256.Sum256([]byte(variable[1])))
		if strings.HasSuffix(variable[1], "_URL") {
			value = "https://example.com/" + value
		}
		t.Setenv(variable[1], value)
	}
}
