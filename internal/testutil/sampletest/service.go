package sampletest

import (
	"github.com/tpviz/tpviz/internal/sample"
)

// DeclareService makes the script an uninstrumented process of this runtime.
func (s *Script) DeclareService(runtimeName string) {
	s.Info.Kind, s.Info.PID = sample.External, 999
	s.State.Service = &sample.Service{RuntimeName: runtimeName, RuntimeVersion: "1.0", GCPauseTime: sample.Unknown, GCPauseCount: sample.Unknown}
}

// DeclareExecutor makes the first pool a JVM's ThreadPoolExecutor with an unbounded queue, and returns it.
func (s *Script) DeclareExecutor(minThreads, maxThreads, queuedCount sample.Count) *sample.Executor {
	s.DeclareService("jvm")
	s.Pool().Queued, s.Pool().Executor = queuedCount, &sample.Executor{
		Kind: "ThreadPoolExecutor", QueueLimit: sample.UnboundedQueue, GrowsWhenQueueFull: true, IterationTime: sample.Unknown,
		MinThreads: sample.RuntimeSetting{Name: "corePoolSize", Value: minThreads},
		MaxThreads: sample.RuntimeSetting{Name: "maximumPoolSize", Value: maxThreads},
	}
	return s.Pool().Executor
}

// AddWaiters adds n blocked workers that wait for target, and returns them.
func (s *Script) AddWaiters(n int, reason sample.WaitReason, target string) []sample.Worker {
	workers := s.AddWorkers(n, sample.Blocked)
	for i := range workers {
		workers[i].WaitReason, workers[i].WaitTarget, workers[i].WaitOwnerTID = reason, target, sample.Unknown
	}
	return workers
}
