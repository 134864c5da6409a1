package command

import (
	"bufio"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
)

func (s *session) confirm(ctx context.Context, question string) error {
	s.stderr.write(strings.TrimSuffix(s.stderr.Note("%s [y/N]", question), "\n") + " ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No answer is a no.
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		s.stderr.write("\n")
		return ctx.Err()
	case line := <-answer:
		if !slices.Contains([]string{"y", "yes"}, line) {
			return errors.New("not confirmed, so nothing was changed")
		}
		return nil
	}
}
