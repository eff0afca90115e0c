package diagnose

import (
	"fmt"

	"github.com/tpviz/tpviz/internal/analysis/metrics"
	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/internal/setting"
	"github.com/tpviz/tpviz/topology"
)

var unpinned = rule{id: "unpinned", title: "Unpinned", summary: "workers are not on their home CPUs", check: checkEachPool(func(p poolWindow) *ruleResult {
	if p.Pinning != sample.PinningFailed {
		return nil
	}
	text := "the system refused to pin the workers, or their pins were replaced"
	for _, w := range metrics.ListPoolWorkers(p.latest, p.index) {
		if p.hasSetting(setting.Affinity, setting.AffinityHard) && w.HomeCPU >= 0 && w.AllowedCPUs != "" && w.AllowedCPUs != topology.FormatList([]int{w.HomeCPU}) {
			text = fmt.Sprintf("worker %d belongs on cpu %d, but its mask is %s", w.ID, w.HomeCPU, w.AllowedCPUs)
			break
		}
	}
	return &ruleResult{evidence: text, advice: "look for taskset, a cpuset change or a sandbox that forbids pinning; or set affinity to none"}
})}
