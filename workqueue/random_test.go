package workqueue_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cascadegc/cascadegc/workqueue"
)

// Whatever happens, no key is lost, none runs without a cause, and the caps hold.
func TestRandomOperations(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			workers := 1 + random.IntN(8)
			onBench(t, workqueue.Options{Workers: workers}, func(t *testing.T, b *bench) {
				owed, accounted := map[string]bool{}, 0
				check := func() {
					inLane := map[byte]int{}
					for _, key := range b.inHand() {
						inLane[key[0]]++
						require.LessOrEqual(t, inLane[key[0]], max(workers*3/4, 1))
					}
					require.LessOrEqual(t, len(b.inHand()), workers)
					b.mu.Lock()
					defer b.mu.Unlock()
					for ; accounted < len(b.started); accounted++ {
						key := b.started[accounted]
						require.True(t, owed[key], "%s ran without a cause", key)
						delete(owed, key)
					}
				}
				b.run()
				for range 300 {
					switch inHand, choice := b.inHand(), random.IntN(10); {
					case choice == 0:
						<-time.After(time.Duration(random.IntN(100)) * time.Millisecond)
					case choice < 6 || len(inHand) == 0:
						key := fmt.Sprintf("%c%d", 'x'+random.IntN(3), random.IntN(8))
						owed[key] = true
						b.Add(key, key[:1], random.IntN(3))
					default:
						key := inHand[random.IntN(len(inHand))]
						err := []error{nil, nil, errWork, workqueue.Overload(errWork, time.Second)}[random.IntN(4)]
						if err != nil {
							owed[key] = true
						}
						b.end(key, err)
					}
					check()
				}
				<-time.After(5 * time.Second)
				b.drain()
				check()
				require.Empty(t, owed, "keys were lost")
				require.Zero(t, b.Len())
			})
		})
	}
}
