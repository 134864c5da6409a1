package command

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"mvdan.cc/sh/v3/syntax"

	"github.com/serac-lakehouse/serac/services/internal/manualtest"
)

var flagName = regexp.MustCompile(`--[a-z][a-z-]*`)

func commandTree() *cobra.Command {
	root := new(app).rootCommand()
	root.InitDefaultCompletionCmd()
	return root
}

// usages lists each command that does something, alone and with each of its own flags.
func usages(cmd *cobra.Command) (all []string) {
	if !cmd.HasSubCommands() {
		all = append(all, cmd.CommandPath())
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { all = append(all, cmd.CommandPath()+" --"+flag.Name) })
	for _, child := range cmd.Commands() {
		all = append(all, usages(child)...)
	}
	return all
}

func TestTheManualListsEveryCommandAndFlag(t *testing.T) {
	page, root := manualtest.Read(t, "docs/cli.md"), new(app).rootCommand()
	var documented []manualtest.Passage
	addFlags := func(command string, synopsis manualtest.Passage) {
		for _, flag := range flagName.FindAllString(synopsis.Text, -1) {
			documented = append(documented, manualtest.Passage{Place: synopsis.Place, Text: command + " " + flag})
		}
	}
	for _, flags := range page.Column("Global flag") {
		addFlags("serac", flags)
	}
	for _, synopsis := range page.Column("Command") {
		cmd, rest, _ := root.Find(strings.Fields(synopsis.Text))
		if cmd.HasSubCommands() && len(rest) > 0 {
			t.Errorf("%s: there is no command `serac %s`. Correct the row, or take it out.", synopsis.Place, synopsis.Text)
		} else if !cmd.HasSubCommands() {
			documented = append(documented, manualtest.Passage{Place: synopsis.Place, Text: cmd.CommandPath()})
			addFlags(cmd.CommandPath(), synopsis)
		}
	}
	actual := usages(root)
	manualtest.Agree(t, documented, actual, "the Command or Global flag column of docs/cli.md")

	for _, span := range page.Spans {
		for _, flag := range flagName.FindAllString(span.Text, -1) {
			isKnown := slices.ContainsFunc(actual, func(usage string) bool { return strings.HasSuffix(usage, " "+flag) })
			assert.True(t, isKnown || flag == "--help", "%s: no command has %s.", span.Place, flag)
		}
	}
	for _, message := range page.Column("JSON") {
		_, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName("serac.v1." + message.Text))
		assert.NoError(t, err, "%s: the API has no message %s.", message.Place, message.Text)
	}
}

func TestEveryCommandLineInTheManualParses(t *testing.T) {
	var lines int
	check := func(script manualtest.Passage, isWhole bool) {
		calls, err := seracCalls(script.Text)
		assert.NoError(t, err, "%s is not valid in a shell", script.Place)
		for _, args := range calls {
			lines++
			if err := parseLine(args, isWhole); err != nil {
				t.Errorf("%s: `serac %s` would be refused: %v", script.Place, strings.Join(args, " "), err)
			}
		}
	}
	prompted := regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*)`)
	for _, page := range manualtest.Pages(t) {
		for _, block := range page.Blocks {
			typed := prompted.FindAllStringSubmatch(block.Text, -1)
			for _, line := range typed {
				check(manualtest.Passage{Place: block.Place, Text: line[1]}, true)
			}
			if typed == nil && slices.Contains([]string{"sh", "bash", "shell"}, block.Language) {
				check(block.Passage, true)
			}
		}
		for _, span := range page.Spans {
			if strings.HasPrefix(span.Text, "serac ") {
				check(span, false)
			}
		}
	}
	require.NotZero(t, lines)
}

// seracCalls returns the arguments of each call of serac in a script, also behind the "--" of kubectl exec.
func seracCalls(script string) (calls [][]string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, isCall := node.(*syntax.CallExpr); isCall {
			var words []string
			for _, word := range call.Args {
				words = append(words, strings.NewReplacer(`"`, "", "'", "").Replace(script[word.Pos().Offset():word.End().Offset()]))
			}
			if words = words[slices.Index(words, "--")+1:]; len(words) > 0 && path.Base(words[0]) == "serac" {
				calls = append(calls, words[1:])
			}
		}
		return true
	})
	return calls, nil
}

// parseLine does what comes before a command's work. A mention in a sentence is not whole, and may leave arguments out.
func parseLine(args []string, isWhole bool) error {
	cmd, args, err := commandTree().Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(args); err != nil {
		return err
	}
	args = cmd.Flags().Args()
	if cmd.HasSubCommands() && len(args) > 0 {
		return fmt.Errorf("%s has no command %q", cmd.CommandPath(), args[0])
	}
	if cmd.Flags().Changed("help") || !isWhole && len(args) == 0 && cmd.Flags().NFlag() == 0 {
		return nil
	}
	if isWhole || len(args) > 0 {
		if err := cmd.ValidateArgs(args); err != nil {
			return err
		}
	}
	var request requestFlags
	if cmd.Flags().Changed("only") {
		request.only, _ = cmd.Flags().GetStringSlice("only")
	}
	request.set, _ = cmd.Flags().GetStringArray("set")
	_, err = request.request()
	return err
}
