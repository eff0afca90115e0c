package inspect_test

import (
	"context"
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tpviz/tpviz/pool"
	"github.com/tpviz/tpviz/pool/inspect"
)

// After this call, `tpviz attach PID` shows the pool in every view, and may change its settings.
func ExampleServe() {
	p, err := pool.New(pool.Config{})
	if err != nil {
		log.Fatal(err)
	}
	server, err := inspect.Serve(inspect.Pools{"api": p}, inspect.AllowSettings)
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	_ = p.Submit(func() { fmt.Println("working") })
	_ = p.Shutdown(context.Background())
	// Output: working
}

func ExampleNewCollector() {
	p, err := pool.New(pool.Config{})
	if err != nil {
		log.Fatal(err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(inspect.NewCollector(inspect.Pools{"api": p}))

	_ = p.Submit(func() {})
	_ = p.Shutdown(context.Background())

	families, _ := registry.Gather() // what promhttp.HandlerFor does on each scrape
	for _, family := range families {
		if family.GetName() == "tpviz_pool_tasks_submitted_total" {
			fmt.Println(family.GetName(), family.GetMetric()[0].GetCounter().GetValue())
		}
	}
	// Output: tpviz_pool_tasks_submitted_total 1
}
