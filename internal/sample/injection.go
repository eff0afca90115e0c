package sample

import "time"

// Injection is a fault that a user submits to a running pool.
type Injection uint8

// The injections. The pool/inspect protocol carries their numbers.
const (
	InjectBlock Injection = iota
	InjectBlockAll
	InjectHog
	InjectBurst
	InjectCrash
	InjectLock
	InjectionCount = iota
)

// InjectionSpec declares what an injection submits. Its tasks go to the front of the queue, ignore
// the queue limit, and are counted in a Load of their own.
type InjectionSpec struct {
	Name, Description string

	EveryCPU    bool // one task for each allowed CPU
	TasksPerCPU int  // if positive, this many tasks for each allowed CPU, all queued on one

	// Each task does one of these.
	CPUTime, SleepTime time.Duration
	KillsWorker        bool

	HoldsLock bool // while it sleeps
}

const injectionDuration = 3 * time.Second

var injectionSpecs = [InjectionCount]InjectionSpec{
	InjectBlock:    {Name: "block", Description: "a task that blocks for 3s", SleepTime: injectionDuration},
	InjectBlockAll: {Name: "block-all", Description: "a task that blocks for 3s on every CPU", SleepTime: injectionDuration, EveryCPU: true},
	InjectHog:      {Name: "hog", Description: "a task that computes for 3s", CPUTime: injectionDuration},
	InjectBurst:    {Name: "burst", Description: "a burst of 1ms tasks", CPUTime: time.Millisecond, TasksPerCPU: 250},
	InjectCrash:    {Name: "crash", Description: "a task that kills its worker", KillsWorker: true},
	InjectLock:     {Name: "lock", Description: "a task that blocks for 3s while holding the lock", SleepTime: injectionDuration, HoldsLock: true},
}

// Spec returns the declaration of i, which must be below Injections.
func (i Injection) Spec() InjectionSpec { return injectionSpecs[i] }

func (i Injection) String() string { return i.Spec().Name }
