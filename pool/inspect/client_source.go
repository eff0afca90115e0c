package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/source/poolsampler"
	"github.com/tpviz/tpviz/topology"
)

// clientSource is the sample.Source of one client.
type clientSource struct {
	info           sample.Info
	pools          []*instrumentedPool
	timings        []*timings // parallel to pools
	sampler        *poolsampler.Sampler
	connected      context.Context
	disconnect     context.CancelFunc
	commandApplied chan struct{}
	baseline       *baseline
	last           *sample.Sample
}

func newClientSource(pools []*instrumentedPool, permissions []Permission) (sample.Source, error) {
	machine, err := topology.Host()
	if err != nil {
		return nil, err
	}
	c := &clientSource{pools: pools, commandApplied: make(chan struct{}, 1)}
	c.connected, c.disconnect = context.WithCancel(context.Background())
	members := make([]poolsampler.NamedPool, len(pools))
	for i, instrumented := range pools {
		members[i] = poolsampler.NamedPool{Pool: poolsampler.PoolAdapter{Pool: instrumented.pool}, Name: instrumented.name, SharesLimit: instrumented.pool.Stats().SharesLimit}
		c.timings = append(c.timings, instrumented.addClient())
	}
	c.info = sample.Info{
		Kind: sample.Remote, Name: filepath.Base(os.Args[0]), PID: os.Getpid(), StartTime: time.Now(), Topology: machine,
		Capabilities: sample.Capabilities{Set: slices.Contains(permissions, AllowSettings), Inject: slices.Contains(permissions, AllowInjections)},
	}
	c.sampler = poolsampler.New(machine, nil, members...)
	return c, nil
}

func (c *clientSource) Info() sample.Info { return c.info }

func (c *clientSource) Next(ctx context.Context, interval time.Duration) (*sample.Sample, error) {
	if c.last != nil {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-c.commandApplied:
		case <-time.After(interval - (time.Since(c.info.StartTime) - c.last.At)):
		}
	}
	snapshot := c.sampler.Sample()
	if snapshot == nil {
		return nil, io.EOF
	}
	if c.baseline == nil {
		c.baseline, snapshot.Events = newBaseline(snapshot), nil
	}
	c.baseline.subtractFrom(snapshot)
	for i, instrumented := range c.pools {
		load := sample.Load{Name: instrumented.name, Pool: i, Tasks: snapshot.Pools[i].Tasks}
		instrumented.read(c.timings[i], &load)
		snapshot.Loads = append(snapshot.Loads, load)
		if c.last != nil && snapshot.At > c.last.At {
			instrumented.adaptSamplingPeriod(float64(load.Tasks.Submitted-c.last.Loads[i].Tasks.Submitted) / (snapshot.At - c.last.At).Seconds())
		}
	}
	c.last = snapshot
	return snapshot, nil
}

func (c *clientSource) Send(command sample.Command) error {
	err := c.applyCommand(command)
	if err == nil {
		select {
		case c.commandApplied <- struct{}{}:
		default:
		}
	}
	return err
}

func (c *clientSource) applyCommand(command sample.Command) error {
	switch command.Type {
	case sample.Set:
		if !c.info.Capabilities.Set {
			return errors.New("the program does not allow changes: see inspect.AllowSettings")
		}
		return c.sampler.Set(command)
	case sample.Inject:
		if !c.info.Capabilities.Inject {
			return errors.New("the program does not allow injections: see inspect.AllowInjections")
		}
		return c.inject(command)
	case sample.Focus:
		c.sampler.Focus(command)
		return nil
	case sample.Pause, sample.Resume: // sent when the client is suspended; the program keeps running
		return nil
	}
	return fmt.Errorf("command type %d is not supported by an attached process", command.Type)
}

func (c *clientSource) Close() error {
	c.disconnect()
	c.sampler.Close()
	for i, instrumented := range c.pools {
		instrumented.removeClient(c.timings[i])
	}
	return nil
}
