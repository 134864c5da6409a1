// Package command is the serac command line, a file for each command. Those that ask about tables are clients of
// the public API, whether that is served by another process or by this one.
package command

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/serac-lakehouse/serac/services/internal/platform/config"
	"github.com/serac-lakehouse/serac/services/internal/platform/fault"
	"github.com/serac-lakehouse/serac/services/internal/platform/release"
	"github.com/serac-lakehouse/serac/services/internal/platform/words"
)

// app holds what every command shares: the global flags and the streams.
type app struct {
	config config.Options
	server string
	access accessFlags
	output string
	stdout *stream
	stderr *stream
}

// Execute runs one command line and returns its exit code.
func Execute(args []string) int {
	a := &app{stdout: newStream(os.Stdout), stderr: newStream(os.Stderr)}
	root := a.rootCommand()
	root.SetArgs(args)
	return a.report(cmp.Or(root.ExecuteContext(untilInterrupted()), a.stdout.failure))
}

// untilInterrupted returns a context that the first signal ends. The second ends the process.
func untilInterrupted() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals
		os.Exit(exitOther)
	}()
	return ctx
}

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := group("serac", "Keep Apache Iceberg tables healthy")
	section(root, "Get started", a.demoCommand(), a.doctorCommand(), a.upCommand())
	section(root, "Look", a.statusCommand(), a.tablesCommand(), a.healthCommand())
	section(root, "Maintain", a.planCommand(), a.runCommand(), a.callCommand(), a.runsCommand(), a.executorsCommand())
	section(root, "Learn from queries", a.telemetryCommand(), a.layoutCommand())
	section(root, "Govern", a.policyCommand(), a.pauseCommand(), a.resumeCommand(), a.switchCommand(), a.auditCommand(), a.whoamiCommand())
	section(root, "Give storage back", a.ledgerCommand(), a.trashCommand(), a.droppedCommand())
	section(root, "Repair", a.checkCommand(), a.rollbackCommand())
	root.Long = `Serac keeps Apache Iceberg tables healthy.

TABLE is catalog.namespace.table. MATCH is a catalog, a namespace, a table or a glob.
Without --config or --catalog-uri, the catalogs are those of your .pyiceberg.yaml.`
	root.Version = release.Version()
	root.SetVersionTemplate("serac {{.Version}}\n")
	root.Flags().Bool("version", false, "print the version") // Cobra's own would take -v as well.
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return misuse(cmd, "%w", err) })
	root.PersistentPreRunE = a.checkFlags

	flags := root.PersistentFlags()
	flags.StringVar(&a.config.File, "config", "", "read the configuration from `FILE`")
	flags.StringVar(&a.config.CatalogURI, "catalog-uri", "", "use the catalog at `[NAME=]URI`")
	flags.StringVar(&a.config.StateDir, "state-dir", "", "keep history in `DIR` (default ~/.local/state/serac)")
	flags.StringVar(&a.server, "server", os.Getenv("SERAC_SERVER"), "call the Serac at gRPC address `[tls://]ADDR`")
	a.addConnectFlags(flags)
	flags.StringVarP(&a.output, "output", "o", "table", "print results as `table|json`")
	return root
}

func (a *app) checkFlags(cmd *cobra.Command, _ []string) error {
	switch {
	case a.output != "table" && a.output != "json":
		return misuse(cmd, "--output is %q, and must be table or json", a.output)
	case a.server != "" && a.config.CatalogURI != "":
		return misuse(cmd, "--catalog-uri cannot be used with a server, which has its own catalogs")
	}
	return nil
}

// section adds commands under a title of their own in the help.
func section(parent *cobra.Command, title string, commands ...*cobra.Command) {
	parent.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
	}
	parent.AddCommand(commands...)
}

// guesses are what people try who know other tools. The nearest spelling would mislead them.
var guesses = map[string]string{
	"serac version": "serac --version",
	"serac serve":   "serac up", "serac start": "serac up", "serac console": "serac up",
	"serac list": "serac tables", "serac ls": "serac tables",
	"serac compact": "serac run --only compact", "serac optimize": "serac run --only compact",
	"serac expire": "serac run --only expire", "serac vacuum": "serac run --only expire,orphans",
	"serac approve": "serac runs approve", "serac cancel": "serac runs cancel",
}

// group returns a command that only holds others.
func group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use: name, Short: summary, Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			if meant := guesses[cmd.CommandPath()+" "+args[0]]; meant != "" {
				return fault.New(fault.Usage, "unknown command %q", args[0]).WithRemedy("Did you mean %s?", meant)
			}
			var names []string
			for _, command := range cmd.Commands() {
				names = append(names, command.Name())
			}
			return misuse(cmd, "unknown command %q; the nearest is %q", args[0], words.Nearest(args[0], names))
		},
	}
	parent.AddCommand(commands...)
	return parent
}

// asUsed checks arguments against the command's usage line, in which brackets mark those that may be left out,
// and dots one that may be repeated.
func asUsed(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	for index, name := range names {
		if given := index < len(args) && strings.TrimSpace(args[index]) != ""; !given && !strings.HasPrefix(name, "[") {
			return misuse(cmd, "%s is missing", name)
		}
	}
	if len(args) > len(names) && !strings.HasSuffix(cmd.Use, "...]") {
		return misuse(cmd, "unexpected argument %q", args[len(names)])
	}
	return nil
}

// matchOf returns a command's one argument, such as its MATCH or TABLE, without the spaces around it. None is empty.
func matchOf(args []string) string { return strings.TrimSpace(strings.Join(args, "")) }

func misuse(cmd *cobra.Command, format string, args ...any) error {
	return fault.New(fault.Usage, format, args...).WithRemedy("See %s --help.", cmd.CommandPath())
}
