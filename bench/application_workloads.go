package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"iter"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tpviz/tpviz/pool"
)

// listApplicationWorkloads returns workloads whose tasks do what programs do.
func listApplicationWorkloads() []feature {
	return []feature{
		newCompressionFeature(), newSortFeature(),
		newHandlerFeature(1), newHandlerFeature(32),
		newFanOutFeature(1_000, false), newFanOutFeature(1_000, true), newFanOutFeature(150, false),
		newPipelineFeature(0, 10_000), newPipelineFeature(64, 50_000),
		newMutexFeature(), newAllocationFeature(), newSubprocessFeature(), newPullFeature(),
	}
}

// newGroupTaskFeature runs task taskCount times, as one group.
func newGroupTaskFeature(name string, taskCount int, task func(index int)) feature {
	return feature{name: name, operationCount: taskCount, run: func(s session) { s.runGroup(taskCount, task) }}
}

func newCompressionFeature() feature {
	listFiles := sync.OnceValue(func() []string {
		root := string(bytes.TrimSpace(requireValue(exec.Command("go", "env", "GOROOT").Output())))
		return requireValue(filepath.Glob(filepath.Join(root, "src", "net", "*.go")))
	})
	return newGroupTaskFeature("Read, hash and gzip files", 200, func(index int) {
		paths := listFiles()
		content := requireValue(os.ReadFile(paths[index%len(paths)]))
		sha256.Sum256(content)
		writer := gzip.NewWriter(io.Discard)
		requireValue(writer.Write(content))
		exitOnError(writer.Close())
	})
}

func mergeInto(output, left, right []int) {
	for len(left) > 0 && len(right) > 0 {
		if right[0] < left[0] {
			left, right = right, left
		}
		output[0] = left[0]
		output, left = output[1:], left[1:]
	}
	copy(output[copy(output, left):], right)
}

func newSortFeature() feature {
	const length, runLength = 1 << 19, 1 << 13
	input := rand.New(rand.NewPCG(3, 4)).Perm(length)
	return feature{name: "Merge sort", operationCount: 1, run: func(s session) {
		source, target := slices.Clone(input), make([]int, length)
		s.runGroup(length/runLength, func(index int) { slices.Sort(source[index*runLength:][:runLength]) })
		for half := runLength; half < length; half *= 2 {
			s.runGroup(length/half/2, func(index int) {
				start := 2 * half * index
				mergeInto(target[start:][:2*half], source[start:][:half], source[start+half:][:half])
			})
			source, target = target, source
		}
		if !slices.IsSorted(source) {
			log.Fatal("the merge sort's output is not sorted")
		}
	}}
}

var httpClient = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 2_000}}

func fetchURL(url string) {
	response := requireValue(httpClient.Get(url))
	requireValue(io.Copy(io.Discard, response.Body))
	exitOnError(response.Body.Close())
}

func newHandlerFeature(clientCount int) feature {
	const requestCount = 320
	return feature{
		name: fmt.Sprintf("HTTP handler waits for a task, %d at once", clientCount), operationCount: requestCount, excluded: "errgroup",
		run: func(s session) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprint(w, s.call(func() int { compute(60 * time.Microsecond); return 1 }))
			}))
			defer server.Close()
			runConcurrently(clientCount, func() {
				for range requestCount / clientCount {
					fetchURL(server.URL)
				}
			})
		},
	}
}

// getSlowServerURL starts a loopback server that answers after 20 ms, and connects to it in advance.
var getSlowServerURL = sync.OnceValue(func() string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(20 * time.Millisecond) }))
	runConcurrently(1_000, func() { fetchURL(server.URL) })
	return server.URL
})

func newFanOutFeature(requestCount int, isDeclared bool) feature {
	name := fmt.Sprintf("%d HTTP calls of 20 ms", requestCount)
	if isDeclared {
		name += ", declared"
	}
	return feature{name: name, operationCount: 1, workerCounts: []int{defaultMaxThreads}, run: func(s session) {
		url := getSlowServerURL()
		if !isDeclared || s.tpviz == nil {
			s.runGroup(requestCount, func(int) { fetchURL(url) })
			return
		}
		g := s.tpviz.Group(background)
		for range requestCount {
			g.Go(func(t *pool.Task) error { t.Blocking(func() { fetchURL(url) }); return nil })
		}
		exitOnError(g.Wait())
	}}
}

func newPipelineFeature(bufferSize, itemCount int) feature {
	const stageCount = 4
	return feature{
		name: fmt.Sprintf("Pipeline of %d tasks, buffers of %d", stageCount, bufferSize), operationCount: itemCount, workerCounts: []int{stageCount},
		run: func(s session) {
			var outputs [stageCount - 1]chan int
			for i := range outputs {
				outputs[i] = make(chan int, bufferSize)
			}
			s.runGroup(stageCount, func(stage int) {
				for item := range itemCount {
					if stage > 0 {
						item = <-outputs[stage-1]
					}
					if stage < len(outputs) {
						outputs[stage] <- item
					}
				}
			})
		},
	}
}

func newMutexFeature() feature {
	var mutex sync.Mutex
	return newGroupTaskFeature("Contended mutex", 8_000, func(int) {
		compute(2 * time.Microsecond)
		mutex.Lock()
		defer mutex.Unlock()
		compute(4 * time.Microsecond)
	})
}

type treeNode struct{ children [2]*treeNode }

func allocateTree(depth int) *treeNode {
	if depth == 0 {
		return nil
	}
	return &treeNode{[2]*treeNode{allocateTree(depth - 1), allocateTree(depth - 1)}}
}

func newAllocationFeature() feature {
	return newGroupTaskFeature("Allocation", 500, func(int) { allocateTree(12) })
}

func newSubprocessFeature() feature {
	return newGroupTaskFeature("Child processes", 50, func(int) { exitOnError(exec.Command("true").Run()) })
}

func newPullFeature() feature {
	items := make([]int, 1_000)
	return newGroupTaskFeature("iter.Pull", 200, func(int) {
		next, stop := iter.Pull(slices.Values(items))
		defer stop()
		for range items {
			next()
		}
	})
}
