package pool_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/tpviz/tpviz/pool"
)

var ctx = context.Background()

func newPool(config pool.Config) *pool.Pool {
	p, err := pool.New(config)
	if err != nil {
		log.Fatal(err)
	}
	return p
}

func shutDown(p *pool.Pool) {
	if err := p.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
}

func Example() {
	p, err := pool.New(pool.Config{})
	if err != nil {
		log.Fatal(err)
	}
	if err := p.Submit(func() { fmt.Println("hello") }); err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Shutdown(context.Background()))
	// Output:
	// hello
	// <nil>
}

func ExamplePool_Go() {
	p := newPool(pool.Config{})
	defer shutDown(p)
	answer := p.Go(ctx, func(*pool.Task) (int, error) { return 6 * 7, nil }, pool.WithPriority(pool.High))
	fmt.Println(answer.Wait(ctx))
	// Output: 42 <nil>
}

func ExamplePool_Group() {
	p := newPool(pool.Config{})
	defer shutDown(p)
	g := p.Group(ctx)
	g.Go(func(*pool.Task) error { return errors.New("no such file") })
	g.Go(func(t *pool.Task) error {
		t.Blocking(func() { <-t.Context().Done() }) // a filler runs meanwhile
		return nil
	})
	fmt.Println(g.Wait())
	// Output: no such file
}

func sum(t *pool.Task, numbers []int) (total int, err error) {
	if len(numbers) == 1 {
		return numbers[0], nil
	}
	var left int
	t.Fork(func(t *pool.Task) (err error) {
		left, err = sum(t, numbers[:len(numbers)/2])
		return err
	})
	right, err := sum(t, numbers[len(numbers)/2:])
	err = errors.Join(err, t.Join())
	return left + right, err
}

func ExampleTask_Fork() {
	p := newPool(pool.Config{})
	defer shutDown(p)
	total := p.Go(ctx, func(t *pool.Task) (int, error) { return sum(t, []int{1, 2, 3, 4, 5}) })
	fmt.Println(total.Wait(ctx))
	// Output: 15 <nil>
}

// One thread serves a timer and a channel, since waiting for either holds no worker.
func ExampleAfterReceive() {
	p := newPool(pool.Config{MaxThreads: 1})
	defer shutDown(p)
	messages := make(chan string)
	var message string
	g := p.Group(ctx)
	g.Go(func(*pool.Task) error { fmt.Println("read", message); return nil }, pool.AfterReceive(messages, &message))
	g.Go(func(*pool.Task) error { messages <- "hello"; return nil }, pool.After(time.Millisecond))
	fmt.Println(g.Wait())
	// Output:
	// read hello
	// <nil>
}

func ExampleConfig_sharedLimit() {
	requests := newPool(pool.Config{ActiveLimit: 2})
	defer shutDown(requests)
	reports := newPool(pool.Config{ShareLimitWith: requests, QueueLimit: 10, WhenFull: pool.Reject})
	defer shutDown(reports)
	fmt.Println(reports.Config().ActiveLimit)
	// Output: 2
}

func ExamplePool_Cancel() {
	p := newPool(pool.Config{})
	tomorrow := p.Go(ctx, func(*pool.Task) (string, error) { return "done", nil }, pool.After(24*time.Hour))
	fmt.Println(p.Cancel(ctx))
	_, err := tomorrow.Wait(ctx)
	fmt.Println(err)
	// Output:
	// 1 <nil>
	// pool: cancelled
}

func ExamplePool_Map() {
	p := newPool(pool.Config{})
	defer shutDown(p)
	lengths, err := p.Map(ctx, []string{"one", "three"}, func(_ *pool.Task, word string) (int, error) { return len(word), nil })
	fmt.Println(lengths, err)
	// Output: [3 5] <nil>
}

func ExampleGroup_SetLimit() {
	p := newPool(pool.Config{})
	defer shutDown(p)
	g := p.Group(ctx)
	g.SetLimit(4) // at most four requests at once, although all of them block
	for range 10 {
		g.Go(func(*pool.Task) error { time.Sleep(time.Millisecond); return nil })
	}
	fmt.Println(g.Wait())
	// Output: <nil>
}
