package process

import (
	"slices"

	"github.com/tpviz/tpviz/internal/sample"
	"github.com/tpviz/tpviz/topology"
)

const maxResourceCount = 64

// buildService returns the next Service. Its counters continue from previous.
func buildService(previous *sample.Service, processes []*trackedProcess) *sample.Service {
	service := &sample.Service{
		RuntimeName: "native", Listeners: listListeners(processes), AllowedCPUs: unionAffinity(processes),
		GCPauseTime: previous.GCPauseTime, GCPauseCount: previous.GCPauseCount, SafepointTime: previous.SafepointTime,
	}
	// The process with the most threads is the service; the others are wrappers and helpers.
	var primary *trackedProcess
	for _, p := range processes {
		service.Settings = appendNewSettings(service.Settings, p.runtime.settings)
		if p.runtime.snapshot != nil && (primary == nil || len(p.threads) > len(primary.threads)) {
			primary = p
		}
	}
	if primary != nil {
		runtime := primary.runtime.probe.Runtime()
		service.RuntimeName, service.RuntimeVersion = runtime.Name, runtime.Version
		service.Settings = appendNewSettings(service.Settings, primary.runtime.snapshot.Settings)
		primary.runtime.addGCCounters(service)
	} else if processes[0].runtime.err != nil {
		service.RuntimeName = ""
	}
	return service
}

func appendNewSettings(settings, candidates []sample.RuntimeSetting) []sample.RuntimeSetting {
	for _, candidate := range candidates {
		if !slices.ContainsFunc(settings, func(setting sample.RuntimeSetting) bool { return setting.Name == candidate.Name }) {
			settings = append(settings, candidate)
		}
	}
	return settings
}

// unionAffinity returns the list of CPUs on which any thread may run.
func unionAffinity(processes []*trackedProcess) string {
	var lists []string
	for _, p := range processes {
		for _, thread := range p.threads {
			if len(lists) == 0 || thread.AllowedCPUs != lists[len(lists)-1] {
				lists = append(lists, thread.AllowedCPUs)
			}
		}
	}
	slices.Sort(lists)
	var ids []int
	for _, list := range slices.Compact(lists) {
		listIDs, _ := topology.ParseList(list)
		ids = append(ids, listIDs...)
	}
	slices.Sort(ids)
	return topology.FormatList(slices.Compact(ids))
}

// listResources returns previous with the current waiters, and the semaphores newly waited for.
func listResources(previous []sample.Resource, workers []*worker) []sample.Resource {
	resources := slices.Clone(previous)
	for i := range resources {
		resources[i].Waiters, resources[i].InUse = 0, sample.Unknown
	}
	for _, w := range workers {
		if w.declared == nil || w.declared.Wait.Reason != sample.WaitSemaphore || w.declared.Wait.Target == "" {
			continue
		}
		wait := &w.declared.Wait
		index := slices.IndexFunc(resources, func(resource sample.Resource) bool { return resource.Name == wait.Target })
		if index < 0 && len(resources) < maxResourceCount {
			index = len(resources)
			resources = append(resources, sample.NewUnknown[sample.Resource]())
			resources[index].Name, resources[index].Waiters = wait.Target, 0
		}
		if index < 0 {
			continue
		}
		resource := &resources[index]
		resource.Waiters++
		if wait.Capacity > 0 {
			resource.LimitName, resource.Permits, resource.InUse = wait.LimitName, wait.Capacity, wait.Capacity
		}
	}
	return resources
}
