package e2e_test

import (
	"bufio"
	"bytes"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/serac-lakehouse/serac/services/internal/laketest"
)

// user types serac commands from a home of their own, and so with a state directory of their own.
type user struct {
	t   *testing.T
	env []string
	// words start every command line.
	words []string
	// terminal is standard input, if set.
	terminal io.Reader
}

func newUser(t *testing.T, flags ...string) *user {
	return &user{t: t, env: environment(t), words: append([]string{binary(t, "serac")}, flags...)}
}

// userOfNeglectedTable has a lake with the table lake.db.orders, of six small files in each of two partitions.
func userOfNeglectedTable(t *testing.T, configLines ...string) (*user, *laketest.Lake, *laketest.Table) {
	lake := laketest.New(t)
	orders := lake.CreateTable("db.orders", laketest.Options{Partitioned: true})
	orders.AppendFiles(6, 10, "eu", "us")
	return newUser(t, "--config", lake.ConfigFile(configLines...)), lake, orders
}

type transcript struct {
	stdout, stderr string
}

// typed is a command that is running.
type typed struct {
	*exec.Cmd
	t      *testing.T
	stdout bytes.Buffer
	stderr *bufio.Reader
	heard  strings.Builder
}

func (u *user) start(args ...string) *typed {
	u.t.Helper()
	words := slices.Concat(u.words, args)
	command := &typed{Cmd: exec.CommandContext(u.t.Context(), words[0], words[1:]...), t: u.t}
	command.Env, command.Dir, command.Stdin, command.Stdout = u.env, u.t.TempDir(), u.terminal, &command.stdout
	stderr, err := command.StderrPipe()
	require.NoError(u.t, err)
	command.stderr = bufio.NewReader(io.TeeReader(stderr, &command.heard))
	require.NoError(u.t, command.Start())
	u.t.Cleanup(func() { _ = command.Wait() }) // The end of the test has killed it, if it was still running.
	return command
}

// awaitLine returns the next line of standard error that holds the text.
func (c *typed) awaitLine(text string) string {
	c.t.Helper()
	for {
		line, err := c.stderr.ReadString('\n')
		require.NoError(c.t, err, "no line held %q:\n%s", text, &c.heard)
		if strings.Contains(line, text) {
			return line
		}
	}
}

func (c *typed) ends(exitCode int) transcript {
	c.t.Helper()
	_, err := io.Copy(io.Discard, c.stderr)
	require.NoError(c.t, err)
	_ = c.Wait() // The exit code tells the same.
	require.Equal(c.t, exitCode, c.ProcessState.ExitCode(), "%s\n%s%s", c.Args, &c.stdout, &c.heard)
	return transcript{stdout: c.stdout.String(), stderr: c.heard.String()}
}

// succeeds returns the output of a command that had nothing to complain of.
func (u *user) succeeds(args ...string) string {
	u.t.Helper()
	said := u.start(args...).ends(0)
	require.Empty(u.t, said.stderr)
	return said.stdout
}

// fails returns what a command wrote to standard error.
func (u *user) fails(exitCode int, args ...string) string {
	u.t.Helper()
	return u.start(args...).ends(exitCode).stderr
}

func printedJSON[M proto.Message](u *user, message M, args ...string) M {
	u.t.Helper()
	require.NoError(u.t, protojson.Unmarshal([]byte(u.succeeds(append(args, "--output", "json")...)), message))
	return message
}
