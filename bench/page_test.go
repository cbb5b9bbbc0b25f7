package bench

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/internal/inspect/dump"
	"github.com/cascadegc/cascadegc/internal/inspect/tree"
	"github.com/cascadegc/cascadegc/internal/render"
)

// BenchmarkPage reads a dump and writes its page, as gc tree -o html does.
func BenchmarkPage(b *testing.B) {
	for _, c := range []struct {
		shape string
		write func(w io.Writer, objects int)
		sizes []int
	}{{"deployments", writeDeployments, []int{3_000, 30_000}}, {"many-owners", writeManyOwners, []int{1_000, 10_000}}} {
		for _, size := range c.sizes {
			b.Run(fmt.Sprintf("shape=%s/objects=%d", c.shape, size), func(b *testing.B) {
				var text bytes.Buffer
				c.write(&text, size)
				b.ReportAllocs()
				for b.Loop() {
					inv, _, err := dump.Read(b.Context(), []string{dump.Stdin}, dump.Options{Stdin: bytes.NewReader(text.Bytes()), Details: true})
					require.NoError(b, err)
					forest := tree.Over(inv, inv.Objects())
					forest.AddUses(b.Context(), inv)
					require.NoError(b, render.HTML(b.Context(), io.Discard, inv, forest, nil))
				}
			})
		}
	}
}

func writeObject(w io.Writer, apiVersion, kind, name, spec string, owners ...string) (reference string) {
	head := fmt.Sprintf(`"apiVersion":%q,"kind":%q`, apiVersion, kind)
	id := fmt.Sprintf(`"name":%q,"uid":"%s-%s"`, name, kind, name)
	fmt.Fprintf(w, `{%s,"metadata":{"namespace":"bench",%s,"ownerReferences":[%s]},"spec":{%s}}`, head, id, strings.Join(owners, ","), spec)
	return "{" + head + "," + id + `,"blockOwnerDeletion":true}`
}

// writeDeployments gives each a ReplicaSet, seven Pods, and a Secret that those use.
func writeDeployments(w io.Writer, objects int) {
	for i := range objects / 10 {
		name := fmt.Sprint("app-", i)
		spec := fmt.Sprintf(`"containers":[{"envFrom":[{"secretRef":{"name":%q}}]}]`, name)
		writeObject(w, "v1", "Secret", name, "")
		set := writeObject(w, "apps/v1", "ReplicaSet", name, "", writeObject(w, "apps/v1", "Deployment", name, `"template":{"spec":{`+spec+"}}"))
		for pod := range 7 {
			writeObject(w, "v1", "Pod", fmt.Sprint(name, "-", pod), spec, set)
		}
	}
}

func writeManyOwners(w io.Writer, objects int) {
	owners := make([]string, objects-1)
	for i := range owners {
		owners[i] = writeObject(w, "v1", "ConfigMap", fmt.Sprint("owner-", i), "")
	}
	writeObject(w, "v1", "ConfigMap", "shared", "", owners...)
}
