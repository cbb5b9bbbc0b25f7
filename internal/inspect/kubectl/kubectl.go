// Package kubectl spells commands that a person can paste into a POSIX shell.
// Whatever a name holds, it stays one word.
package kubectl

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cascadegc/cascadegc/internal/inspect/inventory"
	"github.com/cascadegc/cascadegc/internal/kube"
)

// Speller spells commands for one cluster. The zero value spells them for the current context.
type Speller struct {
	// Program is how gc was called. The default is "gc".
	Program string
	// Connection is the flags that choose the cluster, lest a command reach another.
	Connection []string
}

// Kubectl spells a kubectl command.
func (s Speller) Kubectl(args ...string) string { return s.spell("kubectl", args) }

// Uninstall spells helm uninstall, with Helm's names for the connection flags that it has.
func (s Speller) Uninstall(release, namespace string, more ...string) string {
	args := append([]string{"uninstall", release, "-n", namespace}, more...)
	inHelm := map[string]string{"--kubeconfig": "--kubeconfig", "--context": "--kube-context", "--server": "--kube-apiserver"}
	for _, flag := range s.Connection {
		if name, value, _ := strings.Cut(flag, "="); inHelm[name] != "" {
			args = append(args, inHelm[name]+"="+value)
		}
	}
	return Speller{}.spell("helm", args)
}

// GC spells a command of this program.
func (s Speller) GC(args ...string) string {
	if s.Program == "" {
		return s.spell("gc", args)
	}
	return s.spell(s.Program, args)
}

// Patch spells a JSON Patch of an object.
func (s Speller) Patch(id inventory.ID, patch kube.Patch) string {
	body, _ := json.Marshal(patch) // strings always encode
	return s.Kubectl(On("patch", id, "--type=json", "-p", string(body))...)
}

// On gives the arguments that apply a verb to an object.
func On(verb string, id inventory.ID, more ...string) []string {
	// With its type in front, a name cannot pass for a flag. Only a dump can give a kind that could.
	args := []string{verb, strings.TrimLeft(strings.ToLower(id.GroupKind().String()), "-") + "/" + id.Name}
	if id.Namespace != "" {
		args = append(args, "-n", id.Namespace)
	}
	return append(args, more...)
}

func (s Speller) spell(program string, args []string) string {
	words := []string{program}
	for _, arg := range slices.Concat(args, s.Connection) {
		words = append(words, quote(arg))
	}
	return strings.Join(words, " ")
}

func quote(word string) string {
	special := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:=,@+", r)
	}
	switch {
	case word != "" && word[0] != '=' && !strings.ContainsFunc(word, special):
		return word
	case !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var escaped strings.Builder
	for _, b := range []byte(word) {
		if special(rune(b)) {
			fmt.Fprintf(&escaped, `\%03o`, b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return "$'" + escaped.String() + "'"
}
