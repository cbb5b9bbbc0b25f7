package gctest

import (
	"context"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestSettleGoesOnWhenAnotherKubeletStopsThePod(t *testing.T) {
	f := NewFake(t, nil, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "test", Name: "a"}, Spec: corev1.PodSpec{NodeName: "node"}})
	k := &kubelet{core: f.Clientset.CoreV1(), log: slog.New(slog.DiscardHandler)}
	rounds := 0
	require.NoError(t, k.settleWith(func(context.Context) error {
		rounds++
		if rounds == 1 {
			return k.core.Pods("test").Delete(t.Context(), "a", *metav1.NewDeleteOptions(0))
		}
		return nil
	})(t.Context()))
	assert.Equal(t, 2, rounds, "the collector must settle again after the Pod has gone")
}
