package poolsampler

import (
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/pool"
)

// Pool is the interface through which a Sampler reads and configures an executor.
type Pool interface {
	Stats() pool.Stats
	Events(after int64) []pool.Event
	Settings() setting.Values
	// Set changes one setting and adjusts those that depend on it.
	Set(setting.ID, setting.Value) error
}

// PoolAdapter adapts a *pool.Pool to Pool.
type PoolAdapter struct{ *pool.Pool }

// Settings returns the current settings.
func (p PoolAdapter) Settings() (values setting.Values) {
	config := p.Config()
	for id := range setting.ID(setting.Count) {
		values[id], _ = id.Parse(config.Get(id.String())) // the pool's configuration is always valid
	}
	return values
}

// Set changes one setting.
func (p PoolAdapter) Set(id setting.ID, value setting.Value) error {
	values, err := p.Settings().With(id, value)
	if err != nil {
		return err
	}
	return p.Reconfigure(BuildConfig(values))
}

// BuildConfig converts values, which must be valid, to a pool.Config.
func BuildConfig(values setting.Values) (config pool.Config) {
	for id := range setting.ID(setting.Count) {
		_ = config.Set(id.String(), id.Format(values[id]))
	}
	return config
}
