package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tpviz/tpviz/internal/sys/cgroup"
	"github.com/tpviz/tpviz/scenarios"
)

func addQuotaFlag(cmd *cobra.Command, cpus *float64) {
	addParsedFlag(cmd, "quota", "run under a kernel CPU quota of this many CPUs, such as 1.5 or 500m", func(text string) (err error) {
		*cpus, err = scenarios.ParseQuota(text)
		return err
	})
}

// wrapQuotaError converts the error for a quota that no privilege would allow to an input error.
func wrapQuotaError(err error) error {
	if errors.Is(err, cgroup.ErrAboveParent) || errors.Is(err, cgroup.ErrBelowMinimum) {
		return newInputError(err)
	}
	return err
}
