package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/inspect/target"
	"github.com/cascadegc/cascadegc/internal/printable"
)

// selection is the flags with which kubectl delete chooses objects, beyond names and -l.
type selection struct {
	all           bool
	fields        string
	paths         []string
	recursive     bool
	kustomization string

	manifests *target.Manifests // read once, as standard input has to be
}

// withSelections adds those flags. It comes after withDumps.
func (s *source) withSelections() *source {
	flags, chosen := s.cmd.Flags(), &s.selection
	flags.BoolVar(&chosen.all, "all", false, "choose every object of the type")
	flags.StringVar(&chosen.fields, "field-selector", "", "choose targets by field, as in --field-selector status.phase=Failed")
	flags.StringArrayVar(&chosen.paths, "manifests", nil,
		"choose the objects that manifests name: a file, a folder, or - for standard input (repeatable)")
	flags.BoolVarP(&chosen.recursive, "recursive", "R", false, "with --manifests, also read the folders in a folder")
	flags.StringVarP(&chosen.kustomization, "kustomize", "k", "",
		"choose the objects that a kustomization's folder builds (needs kubectl or kustomize)")
	if flags.Lookup("filename") == nil {
		flags.VarP(funcFlag(func(string) error { return errors.New("give manifests with --manifests") }), "filename", "f", "")
		flags.Lookup("filename").Hidden = true
	}
	return s
}

// selects reports whether one of those flags was given, even with an empty value.
func (s *source) selects() bool {
	return s.selection.all || s.cmd.Flags().Changed("field-selector") || s.hasManifests()
}

func (s *source) hasManifests() bool {
	return len(s.selection.paths) > 0 || s.cmd.Flags().Changed("kustomize")
}

// parse reads the arguments and the flags that choose objects.
func (s *source) parse(ctx context.Context, args []string) (target.Choice, error) {
	flags := s.cmd.Flags()
	var selector *string
	if flags.Changed("selector") {
		selector = &s.selector
	}
	choice, err := target.Parse(args, selector)
	switch {
	case err != nil:
		return choice, err
	case s.selection.recursive && len(s.selection.paths) == 0:
		return choice, errors.New("-R needs a folder in --manifests")
	case s.selects() && flags.Changed("namespace") && s.connection.namespaceFlag() == "":
		return choice, errors.New("-n: the namespace is empty") // an unset shell variable must not move the choice
	case s.hasManifests():
		return s.withManifests(ctx, choice)
	case flags.Changed("field-selector"):
		choice, err = choice.WithFields(s.selection.fields)
	}
	if err == nil && s.selection.all {
		return choice.WithAll()
	}
	return choice, err
}

func (s *source) withManifests(ctx context.Context, choice target.Choice) (target.Choice, error) {
	chosen, flags := &s.selection, s.cmd.Flags()
	switch {
	case len(choice.Targets) > 0:
		return choice, fmt.Errorf("give either manifests or targets such as %q, not both: each path needs its own --manifests",
			choice.Targets[0])
	case chosen.all || flags.Changed("field-selector") || s.allNamespaces:
		return choice, errors.New("manifests name their objects, so they do not go with --all, --field-selector or -A")
	case len(chosen.paths) > 0 && flags.Changed("kustomize"):
		return choice, errors.New("give either --manifests or -k, not both")
	case slices.Contains(chosen.paths, "") || flags.Changed("kustomize") && chosen.kustomization == "":
		return choice, errors.New("the path of the manifests is empty")
	case slices.Contains(chosen.paths, dump.Stdin) && slices.Contains(s.files, dump.Stdin):
		return choice, errors.New("standard input can have the dump or the manifests, not both")
	}
	if chosen.manifests == nil {
		objects, err := s.readManifests(ctx)
		if err != nil {
			return choice, err
		}
		chosen.manifests = &target.Manifests{Objects: objects, Namespace: s.connection.namespaceFlag()}
	}
	return choice.WithManifests(*chosen.manifests), nil
}

func (s *source) readManifests(ctx context.Context) (objects []dump.Manifest, _ error) {
	chosen := s.selection
	if chosen.kustomization != "" {
		return target.Kustomize(ctx, chosen.kustomization)
	}
	reader := dump.ManifestReader{Stdin: s.cmd.InOrStdin(), Recursive: chosen.recursive}
	for i, path := range chosen.paths {
		if slices.Contains(chosen.paths[:i], path) {
			continue
		}
		found, err := reader.Read(ctx, path)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// manifestsHint is for someone who may have meant -f as kubectl does.
func (s *source) manifestsHint() string {
	if s.cmd.Flags().Lookup("manifests") == nil {
		return "-f reads a dump. To see what deleting manifests would do, use " + displayName(s.cmd) + " plan --manifests."
	}
	return "-f reads a dump. To choose the objects that manifests name, use --manifests, or -k for a kustomization."
}

// noTarget is the error of a command that was told where to look, but not for what.
func (s *source) noTarget(message string) error {
	if len(s.files) > 0 {
		return printable.WithLines(errors.New(message), s.manifestsHint())
	}
	return errors.New(message)
}
