package gctest

import (
	"context"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestSettleGoesOnWhenAnotherKubeletStopsThePod(t *testing.T) {
	f := NewFake(t, nil)
	tree := f.Load("test", MustParse("Pod/a"))
	k := &kubelet{core: f.Clientset.CoreV1(), log: slog.New(slog.DiscardHandler)}
	rounds := 0
	require.NoError(t, k.settleWith(func(context.Context) error {
		rounds++
		if rounds == 1 {
			tree.Delete("a", metav1.DeletePropagationBackground)
		}
		return nil
	})(t.Context()))
	assert.Equal(t, 2, rounds, "the collector must settle again after the Pod has gone")
}
