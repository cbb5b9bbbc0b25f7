package annotations

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/cascadegc/cascadegc/graph"
)

const (
	// DependsOn lists what an object needs until it is gone.
	DependsOn = Prefix + "depends-on"
	// ConfigDependsOn is the annotation of kpt and Config Sync that has the same syntax.
	ConfigDependsOn = "config.kubernetes.io/depends-on"
)

// SpellNeed gives one entry of a depends-on annotation.
func SpellNeed(name graph.Name) string {
	if name.Namespace == "" {
		return strings.Join([]string{name.Kind.Group, name.Kind.Kind, name.Name}, "/")
	}
	return strings.Join([]string{name.Kind.Group, "namespaces", name.Namespace, name.Kind.Kind, name.Name}, "/")
}

// readNeeds keeps the entries that it can read. An object in a namespace may name only
// objects there, or a tenant could hold up deletions where it has no rights.
func readNeeds(annotations map[string]string, key, namespace string) *graph.Needs {
	text, ok := annotations[key]
	if !ok {
		return nil
	}
	var needs graph.Needs
	listed := map[graph.Name]bool{}
	for entry := range strings.SplitSeq(text, ",") {
		entry = strings.TrimSpace(entry)
		switch name, ok := parseNeed(entry); {
		case entry == "" || listed[name]:
		case !ok:
			needs.Faults = append(needs.Faults,
				fmt.Sprintf("%s has %q, which is neither GROUP/namespaces/NAMESPACE/KIND/NAME nor GROUP/KIND/NAME", key, entry))
		case namespace == "" || name.Namespace == namespace:
			needs.Names, listed[name] = append(needs.Names, name), true
		case key == DependsOn: // the other one also orders an install, for which such entries are right
			needs.Faults = append(needs.Faults, fmt.Sprintf("%s names %s, which is outside the namespace %s", key, name, namespace))
		}
	}
	if len(needs.Names)+len(needs.Faults) == 0 {
		return nil
	}
	return &needs
}

func parseNeed(entry string) (name graph.Name, ok bool) {
	parts := strings.Split(entry, "/")
	if slices.Contains(parts[1:], "") || strings.ContainsAny(entry, "\n\r\t") {
		return name, false
	}
	switch {
	case len(parts) == 3:
		return graph.Name{Kind: schema.GroupKind{Group: parts[0], Kind: parts[1]}, Name: parts[2]}, true
	case len(parts) == 5 && parts[1] == "namespaces":
		return graph.Name{Kind: schema.GroupKind{Group: parts[0], Kind: parts[3]}, Namespace: parts[2], Name: parts[4]}, true
	}
	return name, false
}
