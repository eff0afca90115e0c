package scenarios

import (
	"cmp"
	"fmt"
	"time"
)

// amountKeys are the mutually exclusive keys that set a load's task count or rate.
var amountKeys = []string{"rate", "count", "utilization", "clients"}

// minRate is about one task a day.
const minRate = 0.00001

func (r *resolver) readLoads(list *node, fileDuration time.Duration) {
	var names []string
	total, clientCount := 0.0, 0
	tables := r.readList(list, MaxLoads)
	for i, table := range tables {
		r.checkTable(table, "name", "rate", "count", "utilization", "arrivals", "every", "start", "stop",
			"steps", "pool", "priority", "cpus", "skew", "payload", "clients", "think", "timeout", "retries", "backoff", "backoff-factor")
		load := Load{
			Name:     r.readUniqueName(table, formatDefaultLoadName(i), &names),
			Pool:     r.readPoolReference(table.get("pool")),
			Priority: Priority(r.readChoice(table.get("priority"), "normal", "high", "low")),
			Payload:  r.readSize(table.get("payload"), MaxPayloadBytes),
			Start:    r.readTimeOffset(table.get("start"), 0, fileDuration),
			Stop:     r.readTimeOffset(table.get("stop"), r.Duration, fileDuration),
			CPUs:     r.readCPUSet(table.get("cpus")),
			Skew:     r.readFraction(table.get("skew"), 1, 1),
		}
		if table.get("stop") != nil && load.Stop <= load.Start {
			r.failExpected(table.get("stop"), "a time after start")
		} else if load.Start >= max(fileDuration, r.Duration) {
			r.failExpected(table.get("start"), "a time before the end of the scenario")
		}
		load.Stop = min(load.Stop, r.Duration)
		if load.CPUs == nil {
			r.rejectKeys(table, "is valid only with cpus", "skew")
		}
		steps := r.readSteps(r.requireKey(table, "steps"), inTask)
		load.firstStep, load.meanCPUNanos = steps.first, steps.meanCPUNanos
		load.Client = r.readClient(table)
		amount := r.readAmount(table, &load)
		clientCount += load.Client.Count
		if clientCount > MaxClients {
			r.fail(amount, "the loads add up to %d clients, and the limit is %d", clientCount, MaxClients)
		}
		total += load.Rate
		if total > MaxRate && !r.validateOnly {
			r.fail(amount, "the loads add up to %.0f tasks a second, and the limit is %d", total, MaxRate)
		}
		r.Loads = append(r.Loads, load)
	}
}

func formatDefaultLoadName(index int) string { return fmt.Sprintf("load%d", index+1) }

func (r *resolver) readClient(table *node) Client {
	client := Client{
		Count:         r.readScaledInteger(table.get("clients"), 0, MaxClients),
		Think:         r.readDistribution(table.get("think")),
		Timeout:       r.readDuration(table.get("timeout"), 0, time.Microsecond, MaxDuration),
		Retries:       r.readInteger(table.get("retries"), 0, 0, MaxRetries),
		Backoff:       r.readDistribution(table.get("backoff")),
		BackoffFactor: max(r.readNumber(table.get("backoff-factor"), 1, MaxBackoffFactor), 1),
	}
	if table.get("clients") == nil {
		r.rejectKeys(table, "is valid only with clients", "think")
	}
	if table.get("retries") == nil {
		r.rejectKeys(table, "is valid only with retries", "backoff")
	}
	if table.get("backoff") == nil {
		r.rejectKeys(table, "is valid only with backoff", "backoff-factor")
	}
	return client
}

// readRate reads a rate or a utilization of load, as tasks a second from minimum upwards.
func (r *resolver) readRate(n *node, load *Load, minimum float64) float64 {
	if n.key == "rate" {
		return r.readScaledNumber(n, minimum, MaxRate)
	}
	utilization := r.readFraction(n, 0, MaxUtilization)
	if utilization == 0 && minimum > 0 {
		r.failExpected(n, "a share above 0")
	}
	if load.meanCPUNanos == 0 {
		r.fail(n, "requires a cpu step; use rate instead")
		return 0
	}
	rate := utilization * cmp.Or(r.machine.Capacity, float64(len(r.CPUs))) * float64(time.Second) / load.meanCPUNanos
	if rate < minimum && !r.validateOnly {
		r.fail(n, "this is %.3g tasks a second, and the minimum is %s", rate, formatNumber(minimum))
	}
	return rate
}

// readAmount reads the load's count or rate and its arrival pattern, and returns the node of the
// amount key.
func (r *resolver) readAmount(table *node, load *Load) *node {
	amount := r.requireOneOf(table, amountKeys...)
	load.Pattern = Pattern(r.readChoice(table.get("arrivals"), "poisson", "steady", "burst"))
	switch amount.key {
	case "count":
		load.Count = r.readScaledInteger(amount, 0, MaxCount)
		r.rejectKeys(table, "a count arrives at once; give a rate to spread tasks over time", "every", "stop")
		if load.Pattern != Burst {
			r.rejectKeys(table, "a count arrives at once; give a rate to spread tasks over time", "arrivals")
		}
		return amount
	case "clients":
		r.rejectKeys(table, "closed-loop clients send after think; this key needs a rate", "arrivals", "every")
		return amount
	case "rate", "utilization":
		load.Rate = r.readRate(amount, load, minRate)
	}
	if load.Pattern != Burst {
		r.rejectKeys(table, `is valid only with arrivals = "burst"`, "every")
		return amount
	}
	load.BurstInterval = r.readDuration(table.get("every"), time.Second, time.Microsecond, MaxDuration)
	if size := load.Rate * load.BurstInterval.Seconds(); size > MaxCount {
		r.fail(amount, "each burst would have %.0f tasks, and the limit is %d", size, MaxCount)
	}
	return amount
}
