// Command target puts its goroutines in known states, and reports the runtime's view of itself
// after each command. It imports little, so that it builds quickly.
package main

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	orders, prices sync.Mutex
	settings       sync.RWMutex
	// Locks 251 words apart share a root of the runtime's semaphore table.
	colliding [252]sync.Mutex
)

func startGoroutines(count int, run func()) {
	for range count {
		go run()
	}
}

//go:noinline
func lockOrders() { orders.Lock() }

//go:noinline
func lockPrices() { prices.Lock() }

func parkGoroutines() {
	var group sync.WaitGroup
	group.Add(1)
	orders.Lock()
	prices.Lock()
	settings.Lock()
	colliding[0].Lock()
	colliding[251].Lock()
	condition := sync.NewCond(new(sync.Mutex))
	empty, full := make(chan int), make(chan int)
	startGoroutines(199, lockOrders)
	startGoroutines(23, lockPrices)
	startGoroutines(19, func() { colliding[0].Lock() })
	startGoroutines(17, func() { colliding[251].Lock() })
	startGoroutines(13, func() { settings.RLock() })
	startGoroutines(11, func() { time.Sleep(time.Hour) })
	startGoroutines(7, func() { <-empty })
	startGoroutines(6, func() { full <- 0 })
	startGoroutines(5, func() {
		select {
		case <-empty:
		case full <- 0:
		}
	})
	startGoroutines(4, func() { condition.L.Lock(); condition.Wait() })
	startGoroutines(3, group.Wait)
	startGoroutines(2, func() {
		reader, writer, _ := os.Pipe()
		reader.Read(make([]byte, 1))
		runtime.KeepAlive(writer)
	})
}

// holdP blocks its thread without telling the scheduler, so it keeps its P and uses no CPU time.
// It needs GODEBUG=asyncpreemptoff=1.
func holdP() { syscall.RawSyscall6(syscall.SYS_PPOLL, 0, 0, 0, 0, 0, 0) }

// saturatePs leaves 400 goroutines runnable behind those that hold every P.
func saturatePs() {
	var holderCount atomic.Int32
	var allStarted atomic.Bool
	otherPCount := runtime.GOMAXPROCS(0) - 1
	startGoroutines(otherPCount, func() { holderCount.Add(1); holdP() })
	for int(holderCount.Load()) < otherPCount {
		time.Sleep(time.Millisecond)
	}
	startGoroutines(400, func() {
		for !allStarted.Load() {
			runtime.Gosched()
		}
		holdP()
	})
	allStarted.Store(true)
	holdP()
}

func printReport() {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	os.Stdout.WriteString(`{"gomaxprocs":` + strconv.Itoa(runtime.GOMAXPROCS(0)) +
		`,"gc_count":` + strconv.Itoa(int(stats.NumGC)) + `,"gc_pause":` + strconv.Itoa(int(stats.PauseTotalNs)) + "}\n")
}

func main() {
	command := make([]byte, 64)
	for {
		length, err := os.Stdin.Read(command)
		if err != nil {
			return
		}
		switch string(command[:length-1]) {
		case "park":
			parkGoroutines()
		case "collect":
			for range 500 {
				runtime.GC()
			}
		case "resize":
			runtime.GOMAXPROCS(3)
		case "scale":
			startGoroutines(100_000, func() { time.Sleep(time.Hour) })
		case "saturate":
			printReport()
			saturatePs()
		}
		printReport()
	}
}
