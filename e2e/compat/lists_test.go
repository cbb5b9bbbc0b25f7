package compat

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// list is a set of facts about a build. It is pinned as a file with a fact on each line.
type list map[string]bool

func (l list) add(format string, args ...any) { l[fmt.Sprintf(format, args...)] = true }

func (l list) text() []byte { return []byte(strings.Join(slices.Sorted(maps.Keys(l)), "\n") + "\n") }

// assertKept checks that each release's list of that name is still true.
func (l list) assertKept(t *testing.T, name string) {
	t.Helper()
	forEachRelease(t, func(t *testing.T, pins string) {
		var lost []string
		for fact := range strings.SplitSeq(strings.TrimSpace(string(readFile(t, pins, name))), "\n") {
			if !l[fact] {
				lost = append(lost, fact)
			}
		}
		if len(lost) > 0 {
			assert.Fail(t, "lines of "+filepath.Join(pins, name)+" no longer hold", strings.Join(lost, "\n"))
		}
	})
}

const (
	commandsFile = "commands.txt"
	deployFile   = "deploy.txt"
)

func TestCommandsAndFlags(t *testing.T) {
	t.Parallel()
	commandsOf(t, offline("")).assertKept(t, commandsFile)
}

func TestDeployFolders(t *testing.T) {
	t.Parallel()
	deployFoldersOf(t, thisModule).assertKept(t, deployFile)
}

var (
	commandInHelp = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*)  *[A-Z]`)
	flagInHelp    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)(?: (\S+))?  .*?(?:\(default ([^()]+)\))?$`)
)

// commandsOf reads the help of every command.
func commandsOf(t *testing.T, gc program) list {
	t.Helper()
	facts := list{}
	var visit func(command ...string)
	visit = func(command ...string) {
		name := strings.Join(append([]string{"gc"}, command...), " ")
		facts.add("%s", name)
		help := gc.mustRun(t, append(slices.Clone(command), "--help")...)
		for _, match := range flagInHelp.FindAllStringSubmatch(help, -1) {
			shorthand, flag, valueType, defaultValue := match[1], match[2], match[3], strings.Trim(match[4], `"`)
			facts.add("%s %s: %s, default %s", name, flag, valueTaken(valueType), cmp.Or(defaultValue, "unset"))
			if shorthand != "" {
				facts.add("%s %s: short %s", name, flag, shorthand)
			}
		}
		for _, match := range commandInHelp.FindAllStringSubmatch(subcommandsIn(help), -1) {
			visit(append(slices.Clone(command), match[1])...)
		}
	}
	visit()
	return facts
}

// subcommandsIn returns the sections between the usage and the flags, however they are grouped.
func subcommandsIn(help string) string {
	_, sections, _ := strings.Cut(help, " [command]\n")
	sections, _, _ = strings.Cut(sections, "\nFlags:")
	return sections
}

// valueTaken leaves out a type's name where that is only a word of the help.
func valueTaken(valueType string) string {
	switch valueType {
	case "":
		return "switch"
	case "strings":
		return "comma-separated values"
	case "stringArray", "key=value":
		return "repeated value"
	default:
		return "value"
	}
}

// deployFoldersOf lists what users point kubectl or kustomize at: the folders that hold manifests.
func deployFoldersOf(t *testing.T, module string) list {
	t.Helper()
	facts := list{}
	require.NoError(t, fs.WalkDir(os.DirFS(module), "deploy", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".yaml" {
			facts.add("%s", path.Dir(name))
		}
		if path.Base(name) == "kustomization.yaml" {
			facts.add("%s", name)
		}
		return err
	}))
	return facts
}
