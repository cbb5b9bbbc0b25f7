package cli

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/cascadegc/cascadegc/internal/printable"
)

// atTerminal reports whether a person can see a question and answer it.
func (s *source) atTerminal() bool {
	return printers.IsTerminal(s.cmd.InOrStdin()) && printers.IsTerminal(s.cmd.ErrOrStderr())
}

// ask reports whether the answer is yes. The end of the input is a no, and so is a signal.
func (s *source) ask(ctx context.Context, question string) bool {
	screen, answers := s.cmd.ErrOrStderr(), make(chan string, 1)
	fmt.Fprintf(screen, "%s [y/N] ", question)
	go func() {
		line, _ := bufio.NewReader(s.cmd.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		fmt.Fprintln(screen)
		return false
	}
}

// say writes one line of a command's result.
func (s *source) say(format string, args ...any) {
	fmt.Fprintln(s.cmd.OutOrStdout(), printable.Text(fmt.Sprintf(format, args...)))
}

// note writes one line beside the result.
func (s *source) note(format string, args ...any) {
	fmt.Fprintln(s.cmd.ErrOrStderr(), printable.Text(fmt.Sprintf(format, args...)))
}
